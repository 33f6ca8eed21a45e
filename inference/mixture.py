"""Evidence, p-values and gene effects of the directional and competitive forms, by quadrature."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jaxtyping import Array, Float, PRNGKeyArray

from pathprior.inference import tail
from pathprior.inference.slabs import Columns, Fused, Modules, Scattered, choose
from pathprior.models.gene_data import Scalar, ScoredPathway
from pathprior.models.gfhsvs import WEAK_EFFECTS, WeakEffectPrior, modules
from pathprior.models.graphs import as_correlation, smoothers


class PathwayTest(NamedTuple):
    log_bf: Scalar
    log_bf_se: Scalar
    log_p: Scalar
    p_relative_error: Scalar


class Slab(NamedTuple):
    families: tuple[Fused | Modules | Scattered, ...]
    weights: tuple[float, ...]

    def family_log_bfs(self, w: Columns) -> Float[Array, "families n"]:
        return jnp.stack([family.log_bf(w) for family in self.families])

    def combine(self, family_log_bfs: Float[Array, "families n"]) -> Float[Array, " n"]:
        return logsumexp(family_log_bfs + np.log(self.weights)[:, None], axis=0)

    def log_bf(self, w: Columns) -> Float[Array, " n"]:
        return self.combine(self.family_log_bfs(w))


def build_slab(pathway: ScoredPathway, one_sided: bool, prior: WeakEffectPrior) -> Slab:
    """The slab of the competitive form if `one_sided`, else of the directional form."""
    mask, n_fused = pathway.mask, len(prior.smoothing)
    whitener = pathway.noise.whitener * mask
    strengths = prior.smoothing + (prior.module_smoothing if one_sided else ())
    smoothed = smoothers(pathway.adjacency, strengths)
    fused = Fused.build(
        whitener @ as_correlation(smoothed[:n_fused]) @ whitener,
        flat=whitener.sum(axis=1),
        scales=jnp.asarray(prior.variances),
        shifts=jnp.asarray(prior.shifts),
        weights=jnp.ones(()),
        folded=one_sided,
    )
    if not one_sided:
        return Slab((fused,), (1.0,))
    patterns, probabilities = modules(smoothed[n_fused:], mask, prior.flat_share)
    patterns = patterns @ whitener
    patterns /= jnp.linalg.norm(patterns, axis=1, keepdims=True)
    positive = Modules(patterns, probabilities, jnp.asarray(prior.noncentralities))
    scattered = Scattered(
        mask * prior.scatter_probability(mask.sum(dtype=float)), jnp.asarray(prior.scatter_shift)
    )
    return Slab((fused, positive, scattered), prior.family_weights)


def test_pathway(
    key: PRNGKeyArray,
    pathway: ScoredPathway,
    one_sided: bool,
    prior: WeakEffectPrior = WEAK_EFFECTS,
) -> PathwayTest:
    slab = build_slab(pathway, one_sided, prior)
    observed = slab.log_bf(pathway.noise.whitener @ pathway.scores[:, None])[0]
    counts = np.array([tail.NULL_DRAWS, *np.ceil(np.array(slab.weights) * tail.SLAB_DRAWS)], int)
    log_shares = np.log(counts / counts.sum())[:, None]

    def draw_round(key: PRNGKeyArray) -> tuple[Array, Array]:
        noise_key, *keys = jax.random.split(key, counts.size)
        noise = jax.random.normal(noise_key, (pathway.mask.size, counts.sum()))
        null, *blocks = jnp.split(noise, np.cumsum(counts)[:-1], axis=1)
        drawn = [f.draw_data(k, b) for f, k, b in zip(slab.families, keys, blocks, strict=True)]
        log_bfs = slab.family_log_bfs(jnp.hstack([null, *drawn]))
        log_ratio = jnp.logaddexp(log_shares[0], logsumexp(log_shares[1:] + log_bfs, axis=0))
        return slab.combine(log_bfs), log_ratio

    return PathwayTest(observed, jnp.zeros(()), *tail.tail_probability(key, observed, draw_round))


def sample_effects(
    key: PRNGKeyArray,
    pathway: ScoredPathway,
    one_sided: bool,
    n: int,
    prior: WeakEffectPrior = WEAK_EFFECTS,
) -> Float[Array, "n genes"]:
    """Independent draws of θ from its posterior, given association."""
    slab = build_slab(pathway, one_sided, prior)
    w = pathway.noise.whitener @ pathway.scores
    family_key, *keys = jax.random.split(key, 1 + len(slab.families))
    posterior = jax.nn.softmax(slab.family_log_bfs(w[:, None])[:, 0] + np.log(slab.weights))
    draws = [family.draw_effects(k, w, n) for family, k in zip(slab.families, keys, strict=True)]
    chosen = jnp.choose(choose(family_key, posterior, n), draws, mode="clip")
    return (pathway.noise.root @ chosen).T
