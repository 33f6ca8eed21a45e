"""What the samplers of both iBVS forms share: their inputs, their state and the latent response."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from pathprior.models.gene_data import Scalar
from pathprior.models.ibvs import COVARIATE_VARIANCE, Network

EMPTY = -1


class Study(NamedTuple):
    """The two large arrays are float32, which genotypes do not exhaust. Sums use float64."""

    genotypes: Float[Array, "snps people"]
    gram: Float[Array, "snps snps"]
    covariates: Float[Array, "people covariates"]
    y: Float[Array, " people"]
    association: Float[Array, " snps"]  # Xᵀy
    usable: Bool[Array, " snps"]  # False for padding, and for a SNP that is held as it is
    network: Network


class SelectionState(NamedTuple):
    """Selected SNPs sit in a fixed number of slots."""

    slots: Int[Array, " slots"]
    beta: Float[Array, " slots"]
    covariates: Float[Array, " covariates"]
    sigma: Scalar
    variance: Scalar
    rate: Scalar
    field: Scalar
    coupling: Scalar


class SelectionInfo(NamedTuple):
    inclusion: Float[Array, " snps"]  # an unbiased estimate of each SNP's probability
    moved: Scalar


class Response(NamedTuple):
    """Z, by its sums."""

    by_snp: Float[Array, " snps"]
    by_covariate: Float[Array, " covariates"]
    unexplained: Scalar  # Zᵀ(I + W·Cov(a)·Wᵀ)⁻¹Z


def init(study: Study, capacity: int) -> SelectionState:
    n_people, n_covariates = study.covariates.shape
    return SelectionState(
        slots=jnp.full(capacity, EMPTY),
        beta=jnp.zeros(capacity),
        covariates=jnp.zeros(n_covariates),
        sigma=jnp.ones(()),
        variance=jnp.asarray(20.0 / n_people),
        rate=jnp.ones(()),
        field=study.network.fields[-1],
        coupling=jnp.zeros(()),
    )


def focus_on(
    snps: Int[Array, " chosen"], state: SelectionState, study: Study
) -> tuple[SelectionState, Study, Array]:
    """The problem of updating only these SNPs, and each of its SNPs' place in the whole study.

    Selected SNPs that are not among them come along, held fixed.
    """
    places = jnp.concatenate([snps, state.slots.clip(0)])
    among = state.slots[:, None] == snps
    slots = jnp.where(among.any(axis=1), among.argmax(axis=1), snps.size + jnp.arange(len(among)))
    network = study.network
    part = study._replace(
        genotypes=study.genotypes[places],
        gram=study.gram[places[:, None], places],
        association=study.association[places],
        usable=study.usable[places] & (jnp.arange(places.size) < snps.size),
        network=network._replace(
            gene=network.gene[places],
            gene_size=network.gene_size[places],
            node=network.node[places],
        ),
    )
    return state._replace(slots=jnp.where(state.slots == EMPTY, EMPTY, slots)), part, places


def gene_marks(slots: Array, network: Network) -> tuple[Array, Array, Scalar]:
    """Which slots share a gene, which is the first of its gene, and the weight of the edges."""
    genes, filled = network.gene[slots], slots != EMPTY
    together = (genes[:, None] == genes) & filled & filled[:, None]
    leads = filled & ~jnp.tril(together, -1).any(axis=1)
    nodes = jnp.where(leads, network.node[slots], 0)
    return together, leads, network.weights[nodes[:, None], nodes].sum(dtype=float) / 2.0


def _covariate_shrinkage(study: Study) -> float:
    return 1.0 / (1.0 + 1.0 / (COVARIATE_VARIANCE * study.y.size))


def draw_response(key: PRNGKeyArray, state: SelectionState, study: Study, binary: bool) -> Response:
    z, by_snp = study.y, study.association
    if binary:
        mean = study.covariates @ state.covariates + state.beta @ study.genotypes[state.slots]
        side = 2.0 * study.y - 1.0
        # Inverted in the lower tail, which keeps its precision far from the boundary.
        below = jax.random.uniform(key, mean.shape, minval=1e-16) * ndtr(side * mean)
        z = side * (side * mean - ndtri(below.clip(1e-300))).clip(0.0)
        by_snp = (study.genotypes @ z.astype(study.genotypes.dtype)).astype(float)
    by_covariate = z @ study.covariates
    explained = _covariate_shrinkage(study) * by_covariate @ by_covariate
    return Response(by_snp, by_covariate, z @ z - explained)


def rescale(
    key: PRNGKeyArray, response: Response, genetic: Scalar, study: Study
) -> tuple[Response, Scalar]:
    """Z over σ, drawn with the effects integrated out. `genetic` is the sum of squares they explain.

    For a latent Z this same draw is a move along its scale, which the plain chain is slow to make
    (Liu and Wu 1999).
    """
    sigma = jnp.sqrt((response.unexplained - genetic) / jax.random.chisquare(key, study.y.size))
    by_snp, by_covariate, unexplained = response
    return Response(by_snp / sigma, by_covariate / sigma, unexplained / sigma**2), sigma


def draw_covariates(normals: Array, response: Response, study: Study) -> Array:
    shrinkage = _covariate_shrinkage(study)
    return shrinkage * response.by_covariate + shrinkage**0.5 * normals


def pick(uniform: Scalar, weights: Array) -> Array:
    """An index by inversion. Two short running sums are far cheaper than one long one."""
    blocks = jnp.pad(weights, (0, -weights.size % 64)).reshape(-1, 64)
    running = jnp.cumsum(blocks.sum(axis=1))
    target = uniform * running[-1]
    block = (running[:-1] <= target).sum()
    within = jnp.cumsum(blocks[block])
    target = (target - running[block] + within[-1]).clip(0.0, within[-1] * (1.0 - 1e-12))
    return 64 * block + (within <= target).sum()
