"""610 people by 3,388 SNPs on real LD, beside the probit samplers of GEMMA and BGLR."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pathprior
from benchmarks.harness import Row
from benchmarks.speed._shared import command, program, r_numbers, speed_up
from benchmarks.verification._shared import panel
from pathprior.simulators.files import write_plink
from pathprior.simulators.selection import simulate_selection

BGLR = """
x <- t(matrix(readBin("{folder}/x", "double", 610 * 3388), 3388)); y <- scan("{folder}/y", quiet = TRUE)
fit <- function(seed) {{
  set.seed(seed)
  BGLR(y, response_type = "ordinal", ETA = list(list(X = scale(x), model = "BayesC", probIn = 0.003,
       counts = 1000)), nIter = 6000, burnIn = 1000, verbose = FALSE, saveAt = "{folder}/")$ETA[[1]]$d
}}
time <- system.time(runs <- sapply(1:3, fit))[3] / 3
cat("\\n", time, sum(apply(runs, 1, var)))
"""


def timed(inputs: dict, **options):
    start = time.perf_counter()
    result = pathprior.select(**inputs, **options)
    return time.perf_counter() - start, result


def run() -> Iterator[Row]:
    rng = np.random.default_rng(12)
    studies = [simulate_selection(rng, share, panel(), people=610, n_snps=3388, n_genes=100)
               for share in (0.3, 0.5, 0.7, 0.3, 0.5)]  # fmt: skip
    timed(studies[0].inputs(), max_sweeps=200)  # compiles
    times = [timed(study.inputs())[0] for study in studies]
    with tempfile.TemporaryDirectory() as folder:
        gemma = []
        for study in studies:
            write_plink(study.inputs()["genotypes"], Path(folder) / "study.bed")
            np.savetxt(f"{folder}/y", study.status)
            line = [
                "-bfile",
                f"{folder}/study",
                "-p",
                f"{folder}/y",
                "-outdir",
                folder,
                "-bslmm",
                3,
            ]
            gemma.append(
                command([program("gemma"), *line, "-w", 1000, "-s", 10_000, "-seed", 1]).seconds
            )
        listed = ", ".join(f"{a:.1f} / {b:.1f}" for a, b in zip(times, gemma, strict=True))
        yield Row(
            "Five studies, seconds: every probability to ±0.02 / GEMMA's 11,000 steps", listed
        )
        yield speed_up("Their medians", statistics.median(times), statistics.median(gemma), 2)

        study.counts.astype(float).tofile(f"{folder}/x")
        their_time, their_variance = r_numbers("BGLR", BGLR.format(folder=folder))
    runs = [timed(study.inputs(), seed=seed, max_sweeps=2000, precision=0.001) for seed in range(3)]
    variance = np.var(
        [r.snps.set_index("snp")["pip"].sort_index() for _, r in runs], axis=0, ddof=1
    ).sum()
    # Error variance falls in proportion to time, which puts the two on an equal footing.
    ratio = variance * np.mean([elapsed for elapsed, _ in runs]) / (their_variance * their_time)
    yield Row(
        "Error variance of the probabilities at equal time, over BGLR's",
        f"{ratio:.2g}",
        "0.5",
        ratio <= 0.5,
    )
