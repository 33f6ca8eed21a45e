"""The p-value of a Bayes factor, by importance sampling from a mixture of null and slab.

A Bayes factor is the density ratio of slab to null, so it also gives each draw its exact weight.
That reaches p-values far below one over the number of draws.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from pathprior.models.gene_data import Scalar

NULL_DRAWS, SLAB_DRAWS = 64, 192  # in each round
MOST_ROUNDS = 32


class Tail(NamedTuple):
    log_p: Scalar
    relative_error: Scalar  # NaN where p is the bound 1/BF


def tail_probability(
    key: PRNGKeyArray, observed: Scalar, draw_round: Callable[[PRNGKeyArray], tuple[Array, Array]]
) -> Tail:
    """`draw_round` gives its draws' log Bayes factors, and their log(proposal / null)."""
    offset = jnp.maximum(observed, 0.0)  # keeps the weights of extreme draws from underflowing

    def estimate(sums: Array) -> Tail:
        above, above_squared, everything, below_squared = sums
        log_p = jnp.log(above / everything) - offset
        variance = above_squared / above**2 * jnp.expm1(log_p) ** 2 + below_squared / everything**2
        return Tail(log_p, jnp.sqrt(variance))

    def unfinished(carry: tuple[Array, Array]) -> Array:
        log_p, error = estimate(carry[1])
        return ~(error <= 0.07 + 0.4 * jnp.exp(log_p)) & (carry[0] < MOST_ROUNDS)

    def add_round(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        log_bf, log_ratio = draw_round(jax.random.fold_in(key, carry[0]))
        exceeds, weight = log_bf >= observed, jnp.exp(-log_ratio)
        above = jnp.where(exceeds, jnp.exp(offset - log_ratio), 0.0)
        terms = jnp.stack([above, above**2, weight, jnp.where(exceeds, 0.0, weight**2)])
        return carry[0] + 1, carry[1] + terms.sum(axis=1)

    _, sums = jax.lax.while_loop(unfinished, add_round, (jnp.zeros((), int), jnp.zeros(4)))
    log_p, error = estimate(sums)
    # With so few draws past the factor the estimate is usually too small. Markov's bound is safe.
    return bounded(Tail(jnp.where(error <= 0.5, log_p, jnp.inf), error), observed)


def bounded(tail: Tail, log_bf: Scalar) -> Tail:
    """No Bayes factor's tail is above 1/BF."""
    bound = -jnp.maximum(log_bf, 0.0)
    within = tail.log_p <= bound
    return Tail(
        jnp.where(within, tail.log_p, bound), jnp.where(within, tail.relative_error, jnp.nan)
    )
