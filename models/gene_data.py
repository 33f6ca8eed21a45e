"""What a pathway's model sees of the data. SNPs are reduced to these arrays once.

Arrays may be padded. A padding gene has no SNP, a zero score and no edge.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from pathprior.models.graphs import Matrix

type Scalar = Float[Array, ""]
type Vector = Float[Array, " genes"]

# With measured LD no misfit is left for σ² to absorb. This many unit residuals hold it at 1.
KNOWN_VARIANCE_RESIDUALS = 1e6


class Reduced(NamedTuple):
    """The likelihood of z ~ N(Xθ, σ²Σ), where X assigns SNPs to genes."""

    precision: Matrix  # XᵀΣ⁻¹X
    projection: Vector  # XᵀΣ⁻¹z
    total: Scalar  # zᵀΣ⁻¹z
    n_obs: Scalar
    log_det: Scalar  # log|Σ|

    def residual(self, theta: Vector) -> Scalar:
        return self.total + theta @ (self.precision @ theta - 2.0 * self.projection)

    def log_likelihood(self, theta: Vector, sigma2: Scalar) -> Scalar:
        constant = self.n_obs * jnp.log(2.0 * jnp.pi * sigma2) + self.log_det
        return -0.5 * (constant + self.residual(theta) / sigma2)


class Ar1Moments(NamedTuple):
    """Sums over each gene's z-scores, in genome order. They suffice for AR(1) at any ρ."""

    n_snps: Vector
    sums: Vector
    ends: Vector  # first + last
    squares: Vector
    end_squares: Vector  # first² + last²
    lagged: Vector  # sum of the products of neighbours

    def information(self, rho: Scalar | float) -> Vector:
        """1ᵀΣ⁻¹1 for each gene."""
        return (self.n_snps * (1.0 - rho) + 2.0 * rho * (self.n_snps > 0)) / (1.0 + rho)

    def projection(self, rho: Scalar | float) -> Vector:
        """1ᵀΣ⁻¹z for each gene."""
        return ((1.0 - rho) * self.sums + rho * self.ends) / (1.0 + rho)

    def empirical_rho(self) -> Scalar:
        """The correlation of neighbouring z-scores within genes, kept within [0, 0.99]."""
        paired_squares = self.squares.sum() - self.end_squares.sum() / 2.0
        return (self.lagged.sum() / (paired_squares + 1e-12)).clip(0.0, 0.99)

    def reduce(self, rho: Scalar) -> Reduced:
        squares = self.squares.sum()
        inner = squares - self.end_squares.sum()
        total = (squares + rho**2 * inner - 2.0 * rho * self.lagged.sum()) / (1.0 - rho**2)
        count = self.n_snps.sum()
        log_det = (count - (self.n_snps > 0).sum()) * jnp.log1p(-(rho**2))
        return Reduced(jnp.diag(self.information(rho)), self.projection(rho), total, count, log_det)


class PanelMeans(NamedTuple):
    """Each gene's mean z-score, and the inverse of those means' covariance in an LD panel."""

    means: Vector
    precision: Matrix

    def reduce(self, rho: Scalar) -> Reduced:
        projection = self.precision @ self.means
        return Reduced(
            self.precision,
            projection,
            total=self.means @ projection + KNOWN_VARIANCE_RESIDUALS,
            n_obs=(jnp.diag(self.precision) > 0).sum() + KNOWN_VARIANCE_RESIDUALS,
            log_det=jnp.zeros(()),  # the same under every hypothesis
        )


class SnpPathway(NamedTuple):
    """Input of the published form. `rho` is the fixed value, or the start if it is sampled."""

    data: Ar1Moments | PanelMeans
    adjacency: Matrix
    mask: Bool[Array, " genes"]
    rho: Scalar


class Noise(NamedTuple):
    """The covariance V of gene scores, by its eigenvalues and eigenvectors."""

    values: Vector
    vectors: Matrix

    @classmethod
    def from_correlation(cls, correlation: Matrix, floor: float) -> "Noise":
        """Raise eigenvalues to `floor`: an estimated correlation misleads where they are small."""
        values, vectors = jnp.linalg.eigh(correlation)
        return cls(jnp.maximum(values, floor), vectors)

    @property
    def root(self) -> Matrix:
        """The symmetric square root."""
        return (self.vectors * self.values**0.5) @ self.vectors.T

    @property
    def whitener(self) -> Matrix:
        return (self.vectors * self.values**-0.5) @ self.vectors.T


class ScoredPathway(NamedTuple):
    """Input of the directional and competitive forms: scores that are N(0, V) under the null."""

    scores: Vector
    noise: Noise
    adjacency: Matrix | None  # None for a set with no edges, which is much cheaper
    mask: Bool[Array, " genes"]
