"""A gzipped GWAS of 10 million rows to a KEGG result, beside pandas reading the same file."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv
from scipy.special import ndtr
from xopen import xopen

from benchmarks.harness import Row
from benchmarks.speed._shared import cold_and_warm, command, kegg_options, memory

MEGABASES = [249, 243, 198, 191, 181, 171, 159, 146, 141, 135, 135, 133, 115, 107, 102, 90, 81, 78]
MEGABASES += [59, 63, 48, 51]


def write_gwas(path: Path, rows: int, seed: int = 0) -> Path:
    """Blocks of 20 SNPs in LD, with a polygenic tail."""
    rng = np.random.default_rng(seed)
    with xopen(path, "wb") as file:
        for chrom, length in enumerate(MEGABASES, 1):
            n = rows * length // sum(MEGABASES) + 1
            blocks = rng.standard_t(12, n // 20 + 1).repeat(20)[:n]
            z, se = 0.8 * blocks + 0.6 * rng.normal(size=n), rng.uniform(0.005, 0.05, n)
            alleles, first = np.array(list("ACGT")), rng.integers(4, size=n)
            numbers = pa.array(rng.integers(10**9, size=n)).cast(pa.string())
            table = {
                "SNP": compute.binary_join_element_wise("rs", numbers, ""),
                "CHR": np.full(n, chrom),
                "BP": np.sort(rng.integers(1, length * 10**6, n)),
                "A1": alleles[first],
                "A2": alleles[(first + rng.integers(1, 4, n)) % 4],
                "EAF": rng.uniform(0.005, 0.995, n).round(4),
                "BETA": (z * se).round(4),
                "SE": se.round(4),
                "P": (2 * ndtr(-np.abs(z))).astype(np.float32),
            }
            options = csv.WriteOptions(
                include_header=chrom == 1, delimiter="\t", quoting_style="none"
            )
            csv.write_csv(pa.table(table), file, options)
    return path


def run() -> Iterator[Row]:
    options = kegg_options()
    with tempfile.TemporaryDirectory() as scratch:
        gwas = write_gwas(Path(scratch) / "gwas.tsv.gz", 10_000_000)
        code = f"import pandas; pandas.read_csv({str(gwas)!r}, sep='\\t')"
        read = command([sys.executable, "-c", code], repeats=3).seconds
        code = f"import pathprior; pathprior.read_sumstats({str(gwas)!r})"
        ours = command([sys.executable, "-c", code], repeats=3).seconds
        cold, warm = cold_and_warm(["scan", gwas, *options, "--out", scratch])
    ratio = warm.seconds / read
    yield Row("Warm command, over the read", f"{ratio:.2f}× ({warm.seconds:.1f} s against "
              f"{read:.1f} s)", "at most 3×", ratio <= 3)  # fmt: skip
    ratio = cold.seconds / warm.seconds
    yield Row("Cold command, over warm", f"{ratio:.2f}× ({cold.seconds:.1f} s)", "at most 3×",
              ratio <= 3)  # fmt: skip
    yield memory("The scan", max(cold.gigabytes, warm.gigabytes), 2)
    ratio = ours / read
    yield Row("`read_sumstats`, over the read", f"{ratio:.2f}×", "at most 1.5×", ratio <= 1.5)
