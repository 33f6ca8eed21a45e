"""iBVS, the selection of genes and SNPs on a network of Zhang and others (2014), in two forms.

Z = W·a + (genetic effects) + ε. For cases and controls only the sign of Z is seen. γ selects SNPs,
and a gene is selected (ξ) exactly when one of its SNPs is. W is orthonormal, and the standardised
genotypes X have had W projected out.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import log_ndtr, logit
from jaxtyping import Array, Float, Int

COVARIATE_VARIANCE = 100.0
PUBLISHED_SNP_PROBABILITY, PUBLISHED_FIELD, PUBLISHED_COUPLING = 0.01, -2.0, 0.8  # π, μ, η

# The default form learns its hyperparameters on grids. With weights of 1/√(degree·degree), the
# network prior has no phase transition for η under 4.
COUPLINGS = np.array([0.0, 1.5, 3.0])
SNP_RATES = np.array([0.3, 1.0, 3.0])  # λ: in a selected gene of n SNPs, each has odds λ/n
EXPECTED_GENES = 10.0  # the prior on μ falls by e for each so many genes that it expects


def fields(n_genes: int) -> np.ndarray:
    """The grid of μ: from a fifth of a gene expected, to a third of them or 60."""
    return np.linspace(np.log(0.2 / (n_genes + 1)), logit(min(1 / 3, 60 / n_genes)), 12)


def effect_variances(n_people: int | Array) -> Array:
    """The grid of s², from effects that the study could just detect to ones as large as the noise."""
    return jnp.minimum(12.0 / n_people, 0.25) ** np.linspace(1.0, 0.0, 8)


class Network(NamedTuple):
    """The prior over genes. After screening it still counts the genes and SNPs that were left out."""

    gene: Int[Array, " snps"]
    gene_size: Float[Array, " snps"]  # of each SNP's gene
    node: Int[Array, " snps"]  # the gene's row in `weights`; row 0, of zeros, if it has no edge
    weights: Float[Array, "nodes nodes"]
    fields: Float[Array, " fields"]
    # log p(μ, η) less the log normalising constant of p(ξ | μ, η)
    log_grid: Float[Array, "fields couplings"]


def snp_log_odds(rate: Array, gene_size: Array) -> tuple[Array, Array]:
    """For Bernoulli SNPs given at least one: the log odds of each, and the gene's constant."""
    odds = rate / gene_size
    return jnp.log(odds), -jnp.log(jnp.expm1(gene_size * jnp.log1p(odds)))


def selected_genes(gamma: Array, network: Network) -> tuple[Array, Array]:
    """A mark on the first selected SNP of each gene, and the weight of the edges among those."""
    order = jnp.arange(gamma.size)
    earlier = (network.gene[:, None] == network.gene) & (order[:, None] > order)
    leads = gamma * (1 - (earlier * gamma).max(axis=1))
    return leads, leads @ network.weights[network.node][:, network.node] @ leads / 2.0


def snp(x: Array, w: Array, network: Network, y: Array, binary: bool) -> None:
    """The default form: each selected SNP has its own coefficient."""
    point = numpyro.sample("grid_point", dist.Categorical(logits=jnp.zeros(network.log_grid.size)))
    row, column = jnp.unravel_index(point, network.log_grid.shape)
    rate = jnp.asarray(SNP_RATES)[numpyro.sample("rate", _uniform_over(SNP_RATES))]
    variances = effect_variances(len(y))
    variance = variances[numpyro.sample("variance", _uniform_over(variances))]

    gamma = _free_indicators(x.shape[1])
    leads, edges = selected_genes(gamma, network)
    each, constant = snp_log_odds(rate, network.gene_size)
    genes = network.fields[row] * leads.sum() + jnp.asarray(COUPLINGS)[column] * edges
    numpyro.factor("genes", genes + network.log_grid[row, column])
    numpyro.factor("snps", gamma @ each + leads @ constant)

    slab = numpyro.sample(
        "slab", dist.Normal(0.0, jnp.sqrt(variance)).expand(gamma.shape).to_event(1)
    )
    _observe(x @ numpyro.deterministic("beta", gamma * slab), w, y, binary)


def published(x: Array, w: Array, network: Network, y: Array, binary: bool) -> None:
    """The paper's form: one PLS score for each selected gene, with a g-prior whose c is n."""
    gamma = _free_indicators(x.shape[1])
    leads, edges = selected_genes(gamma, network)
    numpyro.factor("genes", PUBLISHED_FIELD * leads.sum() + PUBLISHED_COUPLING * edges)
    numpyro.factor("snps", gamma.sum() * logit(PUBLISHED_SNP_PROBABILITY))

    same_gene = network.gene[:, None] == network.gene
    scores = x @ ((gamma * (y @ x))[:, None] * same_gene * leads)
    # Tβ with β ~ N(0, c·(TᵀT)⁺) is √c times white noise projected on the columns of T.
    white = numpyro.sample("white", dist.Normal().expand(y.shape).to_event(1))
    _observe(jnp.sqrt(len(y)) * scores @ (jnp.linalg.pinv(scores) @ white), w, y, binary)


def _uniform_over(grid: np.ndarray | Array) -> dist.Distribution:
    return dist.Categorical(logits=jnp.zeros(grid.size))


def _free_indicators(size: int) -> Array:
    """Their prior is not a product, so it follows as factors."""
    return numpyro.sample("gamma", dist.Bernoulli(0.5).expand([size]).to_event(1).mask(False))


def _observe(genetic: Array, w: Array, y: Array, binary: bool) -> None:
    """Effects are in units of the noise's standard deviation."""
    wide = dist.Normal(0.0, (COVARIATE_VARIANCE * len(y)) ** 0.5).expand(w.shape[1:]).to_event(1)
    mean = w @ numpyro.sample("covariates", wide) + genetic
    if binary:
        numpyro.sample("y", dist.Bernoulli(logits=log_ndtr(mean) - log_ndtr(-mean)), obs=y)
    else:
        sigma = numpyro.sample("sigma", dist.ImproperUniform(dist.constraints.positive, (), ()))
        numpyro.factor("sigma_prior", -jnp.log(sigma))
        numpyro.sample("y", dist.Normal(sigma * mean, sigma), obs=y)
