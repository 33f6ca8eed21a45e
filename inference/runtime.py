"""The JAX settings that inference needs. Nothing is changed on import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import jax
import scipy.linalg  # noqa: F401  (loads the BLAS that JAX calls, so that it can be limited)
from jax.experimental.compilation_cache import compilation_cache
from threadpoolctl import ThreadpoolController

from pathprior.inference.cache import cache_directory


def worker_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _prepare() -> ThreadpoolController:
    if jax.config.jax_compilation_cache_dir is None:  # a cache of the user's own stays in force
        compilation_cache.set_cache_dir(str(cache_directory() / "jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
        compilation_cache.reset_cache()
    return ThreadpoolController()


@contextmanager
def numerics() -> Iterator[None]:
    """Float64, the compilation cache, and one BLAS thread, since the matrices are small.

    Float64 holds for the calling thread alone, and arrays should leave the context as NumPy.
    """
    with _prepare().limit(limits=1, user_api="blas"), jax.enable_x64(True):
        yield
