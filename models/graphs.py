"""Matrices of a pathway graph, given as a symmetric adjacency matrix of signed weights."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

type Matrix = Float[Array, "genes genes"]


def laplacian(adjacency: Matrix) -> Matrix:
    """The signed Laplacian: θᵀLθ sums (θi - θj)² over positive edges, (θi + θj)² over negative."""
    return jnp.diag(jnp.abs(adjacency).sum(axis=1)) - adjacency


def edge_count(adjacency: Matrix) -> Float[Array, ""]:
    return jnp.count_nonzero(adjacency) / 2.0


def smoothers(adjacency: Matrix, strengths: tuple[float, ...]) -> Float[Array, "k genes genes"]:
    """(I + κL)⁻¹ for each strength κ, with L the degree-normalised signed Laplacian."""
    degree = jnp.abs(adjacency).sum(axis=1)
    scale = jnp.where(degree > 0, degree, 1.0) ** -0.5
    normalised = laplacian(adjacency) * jnp.outer(scale, scale)
    precisions = jnp.eye(degree.size) + jnp.asarray(strengths)[:, None, None] * normalised
    return jax.vmap(covariance_from)(jnp.linalg.cholesky(precisions, symmetrize_input=False))


def covariance_from(factor: Matrix) -> Matrix:
    """The inverse of a precision matrix, given its lower Cholesky factor."""
    inverse = solve_triangular(factor, jnp.eye(len(factor)), lower=True)
    return inverse.T @ inverse


def as_correlation(covariance: Float[Array, "*k genes genes"]) -> Float[Array, "*k genes genes"]:
    """Unit variance for every gene, so that isolated genes do not take most of the prior."""
    scale = jnp.diagonal(covariance, axis1=-2, axis2=-1) ** -0.5
    return covariance * scale[..., :, None] * scale[..., None, :]
