"""Run a function of one pathway over many: padded to a few sizes, jitted and vmapped."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from pathprior.inference.runtime import numerics, worker_count

# Each size is compiled once, so there are few. Time grows with the cube of the size.
BUCKETS = (24, 64, 128, 192, 320, 512, 1024, 2048)

type Indices = NDArray[np.intp]


def map_pathways(
    function: Callable[..., Any],
    gather: Callable[[Indices, int], Any],
    sizes: Indices,
    *,
    stops_early: bool = False,
    batch_size: int | None = None,
    buckets: tuple[int, ...] = BUCKETS,
    on_progress: Callable[[float], None] = lambda share: None,
    **settings: Hashable,
) -> Any:
    """Apply `function(inputs, **settings)` to each pathway, and stack the results as NumPy.

    `gather(pathways, width)` gives the inputs of those pathways, padded to `width` genes. Results
    with genes on their last axis are padded to the widest. `batch_size` pathways are vmapped at
    once. A function that `stops_early` would wait for the slowest of its batch, so on a CPU its
    default is to take them in turn, inside one compiled call.
    """
    on_cpu = jax.default_backend() == "cpu"
    widths = np.asarray(buckets)[np.searchsorted(buckets, sizes)]
    calls = []
    for width in np.unique(widths)[::-1].tolist():
        members = np.flatnonzero(widths == width)
        per_call = batch_size or _per_call(width, members.size, on_cpu)
        in_turn = stops_early and on_cpu and batch_size is None
        compiled = _compile(function, in_turn or per_call == 1, tuple(settings.items()))
        calls += [
            (start, members[start : start + per_call], per_call, width, compiled)
            for start in range(0, members.size, per_call)
        ]
    calls.sort(key=lambda call: call[0] > 0)  # the sizes then compile side by side
    total_work = float((widths**2).sum())

    def run(call: tuple[int, Indices, int, int, Callable[[Any], Any]]) -> Any:
        _, members, per_call, width, compiled = call
        with jax.enable_x64(True):
            results = jax.device_get(compiled(gather(np.resize(members, per_call), width)))
        on_progress(members.size * width**2 / total_work)
        return jax.tree.map(lambda leaf: leaf[: members.size], results)

    with numerics(), ThreadPoolExecutor(worker_count() if on_cpu else 2) as pool:
        try:
            results = list(pool.map(run, calls))
        finally:
            pool.shutdown(cancel_futures=True)
    order = np.argsort(np.concatenate([call[1] for call in calls]))
    return jax.tree.map(lambda *leaves: _stack(leaves)[order], *results)


def _per_call(width: int, waiting: int, on_cpu: bool) -> int:
    """As many as stay in cache, or fill a GPU. Powers of four keep the compiled shapes few."""
    room = max(1, (2**16 if on_cpu else 2**24) // width**2)
    return int(4 ** min(np.floor(np.log2(min(room, 32 if on_cpu else 4096)) / 2), _log4(waiting)))


def _log4(count: int) -> float:
    return float(np.ceil(np.log2(count) / 2))


@cache
def _compile(
    function: Callable[..., Any], in_turn: bool, settings: tuple[tuple[str, Hashable], ...]
) -> Callable[[Any], Any]:
    bound = partial(function, **dict(settings))
    return jax.jit(partial(jax.lax.map, bound) if in_turn else jax.vmap(bound))


def _stack(leaves: tuple[np.ndarray, ...]) -> np.ndarray:
    if leaves[0].ndim == 1:
        return np.concatenate(leaves)
    widest = max(leaf.shape[-1] for leaf in leaves)
    before = [(0, 0)] * (leaves[0].ndim - 1)
    return np.concatenate([np.pad(x, [*before, (0, widest - x.shape[-1])]) for x in leaves])
