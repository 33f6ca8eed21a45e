"""Ten times the input, in process; the largest GWAS; and the time to answer --help."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import pathprior
from benchmarks.harness import Row
from benchmarks.speed._shared import command, duration, kegg_options, memory, program, seconds
from benchmarks.speed.large_gwas import write_gwas
from pathprior.simulators.enrichment import shifted_sets
from pathprior.simulators.genome import simulate_study
from pathprior.simulators.selection import simulate_selection


def jobs(times: int) -> dict:
    rng = np.random.default_rng(14)
    few = simulate_study(n_sets=20)
    traits = pd.DataFrame(rng.exponential(size=(len(few.genes), 100 * times)), few.genes["gene"])
    cohort = simulate_selection(rng, 0.2, people=500 * times).inputs()
    return {
        "`scan`, 300,000 SNPs": partial(
            pathprior.scan, **simulate_study(0, 300_000 * times, n_sets=20).inputs(), top=0
        ),
        "`scan`, 150 sets": partial(
            pathprior.scan, **simulate_study(n_sets=150 * times).inputs(), top=0
        ),
        "`scan_table`, 100 traits": partial(pathprior.scan_table, traits, few.sets),
        "`enrich`, 2,000 sets": partial(pathprior.enrich, *shifted_sets(rng, n_sets=2000 * times)),
        "`select`, 500 people, 1,000 sweeps": partial(
            pathprior.select, **cohort, precision=0.001, max_sweeps=1000
        ),
    }


def run() -> Iterator[Row]:
    elapsed = command([program("pathprior"), "scan", "--help"], repeats=5).seconds
    yield Row("`--help`", duration(elapsed), "0.3 s", elapsed <= 0.3)
    for (name, small), large in zip(jobs(1).items(), jobs(10).values(), strict=True):
        usual, tenfold = seconds(small, 1), seconds(large, 1)
        yield Row(f"{name}, and ten times that", f"{tenfold / usual:.1f}× ({duration(usual)}, "
                  f"{duration(tenfold)})", "about 10× at most", tenfold <= 12 * usual)  # fmt: skip
    with tempfile.TemporaryDirectory() as scratch:
        gwas = write_gwas(Path(scratch) / "gwas.tsv.gz", 50_000_000)
        read = command(
            [sys.executable, "-c", f"import pathprior; pathprior.read_sumstats({str(gwas)!r})"]
        )
        yield memory(f"Reading 50 million rows ({read.seconds:.0f} s)", read.gigabytes, 4)
        usage = command([program("pathprior"), "scan", gwas, *kegg_options(), "--out", scratch])
        yield memory(f"Scanning them ({usage.seconds:.0f} s)", usage.gigabytes, 4)
