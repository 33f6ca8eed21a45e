"""A collapsed sampler for the default iBVS form, in BlackJAX's conventions.

A move sets one selected SNP aside, or none, and then draws from the exact conditional over adding
nothing or any SNP at all. So it adds, removes or swaps, and passes between SNPs in tight LD in one
step. The inverse of the selected SNPs' Gram matrix is updated by rank one, and each sweep
refreshes it.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, Int, PRNGKeyArray

from pathprior.inference import selection_state as shared
from pathprior.inference.selection_state import EMPTY, SelectionInfo, SelectionState, Study, pick
from pathprior.models import ibvs
from pathprior.models.graphs import covariance_from

type PerSnp = Float[Array, " snps"]
type Kernel = Callable[[PRNGKeyArray, SelectionState, Study], tuple[SelectionState, SelectionInfo]]


class _Active(NamedTuple):
    """The selected SNPs, and every SNP's regression given them. Empty slots hold zeros."""

    slots: Int[Array, " slots"]
    rows: Float[Array, "slots snps"]  # of the Gram matrix; stale for an empty slot
    covariance: Float[Array, "slots slots"]
    mean: Float[Array, " slots"]
    score: PerSnp  # xᵀ(Z - fit)
    information: PerSnp  # the posterior precision that its coefficient would have
    in_gene: PerSnp  # selected SNPs in its gene, plus 1000 if it is selected itself
    pull: PerSnp  # the weight of its gene's edges to selected genes


_SELECTED = 1000.0


def build_kernel(binary: bool, moves: int = 12) -> Kernel:
    def kernel(
        key: PRNGKeyArray, state: SelectionState, study: Study
    ) -> tuple[SelectionState, SelectionInfo]:
        response_key, scale_key, uniform_key, normal_key = jax.random.split(key, 4)
        capacity, network = state.slots.size, study.network
        uniforms = jax.random.uniform(uniform_key, (1 + moves + capacity // 8, 3))
        normals = jax.random.normal(normal_key, (capacity + state.covariates.size,))

        response = shared.draw_response(response_key, state, study, binary)
        active = _refresh(state, response.by_snp, study)
        genetic = active.mean @ response.by_snp[state.slots]
        response, sigma = shared.rescale(scale_key, response, genetic, study)
        active = active._replace(mean=active.mean / sigma, score=active.score / sigma)

        each, constant = ibvs.snp_log_odds(state.rate, network.gene_size)
        each = jnp.where(study.usable, each - jnp.log(state.variance) / 2.0, -jnp.inf)

        def log_prior_odds(snps: slice | Array, in_gene: Array, pull: Array) -> Array:
            opening = state.field + constant[snps] + state.coupling * pull
            return each[snps] + jnp.where(in_gene == 0, opening, 0.0)

        def move(active: _Active, uniforms: Array) -> tuple[_Active, Array]:
            return _move(uniforms, active, study, log_prior_odds)

        active, moved = jax.lax.scan(move, active, uniforms[1:])
        inclusion = _conditional_probabilities(active, log_prior_odds)

        filled = active.slots != EMPTY
        factor = _factor(active.rows, active.slots, state.variance)
        noise = solve_triangular(factor, normals[:capacity], lower=True, trans=1)
        state = state._replace(
            slots=active.slots,
            beta=jnp.where(filled, active.mean + noise, 0.0),
            covariates=shared.draw_covariates(normals[capacity:], response, study),
            sigma=sigma,
        )
        return _draw_hyperparameters(uniforms[0], state, study), SelectionInfo(
            inclusion, moved.mean()
        )

    return kernel


def _factor(rows: Array, slots: Array, variance: Array) -> Array:
    filled = slots != EMPTY
    gram = jnp.where(filled & filled[:, None], rows[:, slots], 0.0)
    return jnp.linalg.cholesky(gram + jnp.eye(slots.size) / variance)


def _refresh(state: SelectionState, by_snp: PerSnp, study: Study) -> _Active:
    slots, network = state.slots, study.network
    filled, rows = slots != EMPTY, study.gram[slots].astype(float)
    covariance = covariance_from(_factor(rows, slots, state.variance)) * (filled & filled[:, None])
    mean = covariance @ by_snp[slots]
    explained = (rows * (covariance @ rows)).sum(axis=0)
    information = jnp.diag(study.gram) + 1.0 / state.variance - explained
    genes = jnp.where(filled, network.gene[slots], -1)
    in_gene = (genes[:, None] == network.gene).sum(axis=0, dtype=float)
    in_gene = in_gene.at[slots].add(_SELECTED * filled)
    nodes = jnp.where(shared.gene_marks(slots, network)[1], network.node[slots], 0)
    pull = network.weights[nodes[:, None], network.node].sum(axis=0, dtype=float)
    return _Active(slots, rows, covariance, mean, by_snp - mean @ rows, information, in_gene, pull)


def _log_odds(active: _Active, log_prior_odds: Callable[..., Array]) -> PerSnp:
    """Of adding each SNP that is not selected."""
    information = active.information.clip(1e-6)
    fit = (active.score**2 / information - jnp.log(information)) / 2.0
    prior = log_prior_odds(slice(None), active.in_gene, active.pull)
    room = (active.in_gene < _SELECTED) & (active.slots == EMPTY).any()
    return jnp.where(room, fit + prior, -jnp.inf)


def _conditional_probabilities(active: _Active, log_prior_odds: Callable[..., Array]) -> PerSnp:
    """P(γ_k = 1 | everything else), whose mean is the Rao-Blackwellised inclusion probability."""
    slots, variance = active.slots, jnp.diag(active.covariance)
    prior = log_prior_odds(slots, active.in_gene[slots] - _SELECTED - 1.0, active.pull[slots])
    own = prior + (active.mean**2 / variance + jnp.log(variance)) / 2.0
    places = jnp.where(slots == EMPTY, active.score.size, slots)
    return jax.nn.sigmoid(_log_odds(active, log_prior_odds).at[places].set(own, mode="drop"))


def _movable(active: _Active, study: Study) -> Array:
    return (active.slots != EMPTY) & study.usable[active.slots]


def _move(
    uniforms: Array, active: _Active, study: Study, log_prior_odds: Callable[..., Array]
) -> tuple[_Active, Array]:
    # Half the time a selected SNP is set aside, and otherwise an empty slot is offered.
    filled = active.slots != EMPTY
    candidates = jnp.where(uniforms[0] < 0.5, _movable(active, study), ~filled)
    slot = (
        (jnp.cumsum(candidates) <= uniforms[1] * candidates.sum()).sum().clip(max=filled.size - 1)
    )
    possible, before = candidates.any(), active.slots[slot]
    active = _remove(active, slot, possible & (before != EMPTY), study)

    # A state with k + 1 SNPs leads to this choice 1/(k + 1) as often as the one without does.
    log_odds = _log_odds(active, log_prior_odds) - jnp.log(_movable(active, study).sum() + 1.0)
    top = log_odds.max().clip(0.0)
    choice = pick(uniforms[2], jnp.append(jnp.exp(log_odds - top), jnp.exp(-top)))
    adding = possible & (choice < log_odds.size)
    active = _add(active, slot, choice.clip(max=log_odds.size - 1), adding, study)
    return active, active.slots[slot] != before


def _count(active: _Active, snp: Array, change: Array, study: Study) -> _Active:
    """Bring the counts of a SNP's gene up to date. `change` is 1, -1, or 0 for none."""
    network = study.network
    here = jnp.arange(network.gene.size) == snp
    in_gene = active.in_gene + change * ((network.gene == network.gene[snp]) + _SELECTED * here)
    switches = (in_gene[snp] == 0) | (active.in_gene[snp] == 0)
    pull = active.pull + change * switches * network.weights[network.node[snp]][network.node]
    return active._replace(in_gene=in_gene, pull=pull)


def _remove(active: _Active, slot: Array, doing: Array, study: Study) -> _Active:
    column = active.covariance[slot]
    gain = jnp.where(doing, 1.0 / column[slot], 0.0)
    loading, keep = column @ active.rows, 1.0 - doing * (jnp.arange(column.size) == slot)
    return _count(active, active.slots[slot], -1.0 * doing, study)._replace(
        slots=jnp.where(keep == 0, EMPTY, active.slots),
        covariance=(active.covariance - gain * jnp.outer(column, column)) * jnp.outer(keep, keep),
        mean=(active.mean - gain * active.mean[slot] * column) * keep,
        score=active.score + gain * active.mean[slot] * loading,
        information=active.information + gain * loading**2,
    )


def _add(active: _Active, slot: Array, snp: Array, doing: Array, study: Study) -> _Active:
    gain = jnp.where(doing, 1.0 / active.information[snp], 0.0)
    here = jnp.arange(active.slots.size) == slot
    placed = jnp.where(doing, snp, active.slots[slot])
    rows = active.rows.at[slot].set(study.gram[placed].astype(float))
    column = here - active.covariance @ rows[:, snp]
    loading, effect = column @ rows, gain * active.score[snp]
    return _count(active, snp, 1.0 * doing, study)._replace(
        slots=active.slots.at[slot].set(placed),
        rows=rows,
        covariance=active.covariance + gain * jnp.outer(column, column),
        mean=active.mean + effect * column,
        score=active.score - effect * loading,
        information=active.information - gain * loading**2,
    )


def _draw_hyperparameters(uniforms: Array, state: SelectionState, study: Study) -> SelectionState:
    network, filled = study.network, state.slots != EMPTY
    _, leads, edges = shared.gene_marks(state.slots, network)
    variances = jnp.asarray(ibvs.effect_variances(study.y.size))
    by_variance = -(filled.sum() * jnp.log(variances) + state.beta @ state.beta / variances) / 2.0
    rates, couplings = jnp.asarray(ibvs.SNP_RATES), jnp.asarray(ibvs.COUPLINGS)
    each, constant = ibvs.snp_log_odds(rates[:, None], network.gene_size[state.slots])
    by_point = network.log_grid + network.fields[:, None] * leads.sum() + couplings * edges
    variance, rate, point = (
        (jnp.cumsum(jax.nn.softmax(logs.ravel()))[:-1] <= uniform).sum()
        for uniform, logs in zip(
            uniforms, (by_variance, each @ filled + constant @ leads, by_point), strict=True
        )
    )
    return state._replace(
        variance=variances[variance],
        rate=rates[rate],
        field=network.fields[point // couplings.size],
        coupling=couplings[point % couplings.size],
    )
