"""Many traits on a GPU, beside the same code on this machine's CPU. The results must be equal."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
import pandas as pd

import pathprior
from benchmarks.harness import Row, UnavailableError
from benchmarks.speed._shared import seconds, speed_up
from pathprior.simulators.genome import simulate_study


def run() -> Iterator[Row]:
    if jax.default_backend() != "gpu":
        raise UnavailableError("JAX finds no GPU")
    study = simulate_study(n_sets=1000)
    scores = np.random.default_rng(15).exponential(size=(len(study.genes), 1000))
    table = pd.DataFrame(scores, study.genes["gene"])
    scan = partial(
        pathprior.scan_table, table, study.sets, genes=study.genes, network=study.network
    )
    cpu, gpu = (
        scan(device=device).pathways.set_index(["trait", "pathway"]) for device in ("cpu", "gpu")
    )
    gap = np.abs(cpu[["log_bf", "p_value"]] - gpu[["log_bf", "p_value"]]).max(axis=None)
    yield Row(
        "The largest difference in a log Bayes factor or p-value", f"{gap:.1g}", "1e-6", gap < 1e-6
    )
    times = (seconds(partial(scan, device=device), 1) for device in ("gpu", "cpu"))
    yield speed_up("1,000 traits by 1,000 pathways: the CPU", *times, 20)
