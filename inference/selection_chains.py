"""Running iBVS chains until their inclusion probabilities are precise enough."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from pathprior.inference import pls_selection, programs, selection_state, snp_selection
from pathprior.inference.runtime import numerics
from pathprior.inference.selection_state import EMPTY, SelectionState, Study

if TYPE_CHECKING:
    from blackjax.base import SamplingAlgorithm

KERNELS = {"snp": snp_selection.build_kernel, "published": pls_selection.build_kernel}
CAPACITIES = (32, 64, 160)  # slots for selected SNPs; the next is taken when they fill up
CHAINS, CHAINS_IN_A_CALL = 4, 2
BATCH = 100  # sweeps in one call
CYCLE = 10  # focused sweeps after each sweep of all the SNPs
FOCUS = 192  # SNPs, and two more for each slot
WARMUP_BATCHES, FIRST_BATCHES = 2, 5
R_HAT_LIMIT = 1.05


class Chains(NamedTuple):
    draws: dict[str, np.ndarray]  # the fields of `SelectionState`, by chain and sweep
    inclusion: np.ndarray
    error: np.ndarray  # its Monte Carlo standard error
    r_hat: float
    stopped: str  # "converged", "sweep cap" or "size cap"


def as_top_level_api(
    study: Study, model: str, binary: bool, capacity: int = CAPACITIES[0]
) -> "SamplingAlgorithm":
    """`init(position)` takes a `SelectionState`, or None to start with nothing selected."""
    from blackjax.base import SamplingAlgorithm

    kernel = KERNELS[model](binary)

    def init(position: SelectionState | None, rng_key: None = None) -> SelectionState:
        return selection_state.init(study, capacity) if position is None else position

    return SamplingAlgorithm(init, lambda key, state: kernel(key, state, study))


def run_batch(
    inputs: tuple[Study, SelectionState, Array, Array | None], model: str, binary: bool
) -> dict:
    """One batch of sweeps for each of a few chains: their states, and their mean inclusion.

    Nearly all of the posterior's uncertainty lies in a few hundred SNPs. Where they are given as
    the `focus`, most sweeps update only those, at a small part of the cost.
    """
    study, states, streams, focus = inputs
    kernel = KERNELS[model](binary)

    def sweeps(state: SelectionState, keys: PRNGKeyArray, study: Study) -> tuple:
        def sweep(carry: tuple, key: PRNGKeyArray) -> tuple[tuple, SelectionState]:
            state, info = kernel(key, carry[0], study)
            return (state, carry[1] + info.inclusion / len(keys)), state

        (_, inclusion), draws = jax.lax.scan(sweep, (state, jnp.zeros(study.usable.size)), keys)
        return draws, inclusion

    def cycle(state: SelectionState, keys: PRNGKeyArray) -> tuple[SelectionState, tuple]:
        if focus is None:
            draws, inclusion = sweeps(state, keys, study)
        else:
            state, info = snp_selection.build_kernel(binary, moves=8)(keys[0], state, study)
            state, part, places = selection_state.focus_on(focus, state, study)
            draws, within = sweeps(state, keys[1:], part)
            draws = draws._replace(
                slots=jnp.where(draws.slots == EMPTY, EMPTY, places[draws.slots])
            )
            inclusion = info.inclusion.at[focus].set(within[: focus.size])
        return jax.tree.map(lambda leaf: leaf[-1], draws), (draws, inclusion)

    def chain(state: SelectionState, stream: Array) -> dict:
        shape = BATCH // CYCLE, CYCLE + (focus is not None)
        keys = jax.random.split(jax.random.wrap_key_data(stream, impl="threefry2x32"), shape)
        _, (draws, inclusion) = jax.lax.scan(cycle, state, keys)
        draws = jax.tree.map(lambda leaf: leaf.reshape(BATCH, *leaf.shape[2:]), draws)
        return {"draws": draws._asdict(), "inclusion": inclusion.mean(axis=0)}

    return jax.lax.map(lambda pair: chain(*pair), (states, streams))


def start_states(study: Study, capacity: int) -> dict[str, Array]:
    state = selection_state.init(study, capacity)._asdict()
    return {name: jnp.stack([value] * CHAINS_IN_A_CALL) for name, value in state.items()}


def sample(
    study: Study,
    model: str,
    binary: bool,
    seed: int,
    precision: float,
    most_sweeps: int,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Chains:
    """Stop when every inclusion probability is within `precision` (two standard errors) and R-hat
    passes, or at `most_sweeps` in each chain."""
    with numerics(), ThreadPoolExecutor(CHAINS // CHAINS_IN_A_CALL) as pool:
        study = jax.device_put(study)
        for capacity in CAPACITIES:
            chains = _Runner(study, model, binary, seed, capacity, pool).until(
                precision, most_sweeps, capacity == CAPACITIES[-1], on_progress
            )
            if chains.stopped != "size cap":
                break
    return chains


class _Runner:
    def __init__(
        self,
        study: Study,
        model: str,
        binary: bool,
        seed: int,
        capacity: int,
        pool: ThreadPoolExecutor,
    ) -> None:
        self.study, self.model, self.binary, self.seed, self.pool = study, model, binary, seed, pool
        start = programs.run(start_states, study, capacity=capacity)
        self.states = [SelectionState(**start)] * (CHAINS // CHAINS_IN_A_CALL)
        self.batches: list[list[dict]] = [[] for _ in self.states]
        self.focus: np.ndarray | None = None
        if model == "snp" and study.usable.size > 2 * (size := FOCUS + 2 * capacity):
            self.focus = np.argsort(-np.abs(study.association))[:size]

    def _extend_all(self, count: int) -> None:
        """Between runs, the focus moves to the SNPs that have mattered most so far."""
        list(self.pool.map(lambda group: self._extend(group, count), range(len(self.states))))
        if self.focus is not None:
            inclusion = np.sum([b["inclusion"] for g in self.batches for b in g], axis=(0, 1))
            self.focus = np.argsort(-inclusion)[: self.focus.size]

    def _extend(self, group: int, count: int) -> None:
        while len(self.batches[group]) < count:
            entropy = np.random.SeedSequence([self.seed, group, len(self.batches[group])])
            streams = entropy.generate_state(2 * CHAINS_IN_A_CALL).reshape(-1, 2)
            inputs = self.study, self.states[group], streams, self.focus
            batch = programs.run(run_batch, inputs, model=self.model, binary=self.binary)
            self.states[group] = SelectionState(**{k: v[:, -1] for k, v in batch["draws"].items()})
            self.batches[group].append(batch)

    def until(
        self, precision: float, most_sweeps: int, last: bool, on_progress: Callable[[float], None]
    ) -> Chains:
        most, done = max(most_sweeps // BATCH, 2), 0.0
        kept = min(FIRST_BATCHES, most)
        self._extend(0, 1)  # compiles once, before the threads would each do so
        for count in range(1, 1 + WARMUP_BATCHES):
            self._extend_all(count)
        while True:
            warmup = max(WARMUP_BATCHES, kept // 20)
            self._extend_all(warmup + kept)
            chains = self._summarise(warmup)
            needed = (2.0 * chains.error.max() / precision) ** 2
            crowded = (chains.draws["slots"] != EMPTY).all(axis=-1).mean() > 0.01
            converged = needed <= 1.0 and chains.r_hat < R_HAT_LIMIT
            if converged or kept == most or (crowded and not last):
                reason = "converged" if converged else "sweep cap"
                return chains._replace(stopped="size cap" if crowded else reason)
            share = max(1.0 / max(needed, 1.0), kept / most, done)
            on_progress(share - done)
            done, kept = share, min(int(kept * np.clip(0.8 * needed, 1.1, 1.4)) + 1, most)

    def _summarise(self, warmup: int) -> Chains:
        groups = [batches[warmup:] for batches in self.batches]
        draws = {
            name: np.concatenate(
                [np.concatenate([b["draws"][name] for b in group], axis=1) for group in groups]
            )
            for name in SelectionState._fields
        }
        means = np.concatenate([np.stack([b["inclusion"] for b in g], axis=1) for g in groups])
        return Chains(draws, means.mean(axis=(0, 1)), batch_error(means), _r_hat(draws), "")


def batch_error(values: np.ndarray) -> np.ndarray:
    """The standard error of a mean over chains and draws, from a few long batches of each chain."""
    parts = np.array_split(values, min(5, values.shape[1]), axis=1)
    batches = np.concatenate([part.mean(axis=1) for part in parts])
    return batches.std(axis=0, ddof=1) / np.sqrt(len(batches))


def _r_hat(draws: dict[str, np.ndarray]) -> float:
    """Of the model's size and its effects. A chain that never moves has none, and has not failed."""
    from arviz_stats.base import array_stats

    summaries = np.stack(
        [(draws["slots"] != EMPTY).sum(axis=-1), (draws["beta"] ** 2).sum(axis=-1)]
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.nanmax(array_stats.rhat(summaries, method="z_scale"), initial=1.0))
