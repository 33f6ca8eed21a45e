"""610 people by 3,388 SNPs on real LD, beside the probit samplers of GEMMA and BGLR."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pathprior
from benchmarks.harness import Row
from benchmarks.speed._shared import command, file_options, program, r_numbers, speed_up
from benchmarks.verification._shared import panel
from pathprior.simulators.files import write_inputs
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
               for share in (0.3, 0.5, 0.7) * 3]  # fmt: skip
    timed(studies[0].inputs(), max_sweeps=200)  # compiles
    times, converged, gaps = [], 0, []
    with tempfile.TemporaryDirectory() as folder:
        for study in studies:
            files = write_inputs(study.inputs(), Path(folder))
            np.savetxt(f"{folder}/y", study.status)
            line = ["-bfile", f"{folder}/genotypes", "-p", f"{folder}/y", "-outdir", folder]
            line += ["-bslmm", 3, "-w", 1000, "-s", 10_000, "-seed", 1]
            gemma = command([program("gemma"), *line]).seconds
            in_process, first = timed(study.inputs())
            line = ["select", files["genotypes"], *file_options(files, "pheno", "genes", "network")]
            line += ["--pheno-name", "status", "--seed", 1, "--out", f"{folder}/fit"]
            times.append((in_process, command([program("pathprior"), *line]).seconds, gemma))
            second = pathprior.load(f"{folder}/fit")
            converged += sum(r.run["sampling"]["stopped"] == "converged" for r in (first, second))
            both = first.snps.merge(second.snps, on="snp").query("pip_x + pip_y > 0.04")
            gaps.append(both.eval("(pip_x - pip_y) / (pip_se_x**2 + pip_se_y**2 + 1e-8) ** 0.5"))
        listed = ", ".join(" / ".join(f"{value:.1f}" for value in row) for row in times)
        yield Row("Each study's seconds: in process / warm command / GEMMA's 11,000 steps", listed)
        runs = 2 * len(studies)
        yield Row("Runs that reached ±0.02", f"{converged} of {runs}", "all", converged == runs)
        spread = np.sqrt(np.mean(np.concatenate(gaps) ** 2))
        yield Row("Gaps between two seeds, in stated errors (root mean square)", f"{spread:.2f}")
        in_process, warm, gemma = np.median(times, axis=0)
        yield speed_up("Medians, in process: GEMMA", in_process, gemma, 2)
        yield speed_up("Medians, a whole warm command: GEMMA", warm, gemma, 2)
        cold = command([program("pathprior"), *line], Path(folder) / "cache").seconds
        yield speed_up("The last study, cold", cold, times[-1][-1])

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
