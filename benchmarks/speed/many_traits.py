"""Many traits against KEGG: eight files in one command, and a table of a thousand."""

import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, data
from benchmarks.speed._shared import command, kegg_options, memory, program

TABLE = """
import sys, numpy, pandas, pathprior
genes = pandas.read_csv(sys.argv[1], sep="\\t", header=None)[0]
table = pandas.DataFrame(numpy.random.default_rng(0).exponential(size=(len(genes), 1000)), genes)
pathprior.scan_table(table, sys.argv[2], genes=sys.argv[1], out=sys.argv[3])
"""


def run() -> Iterator[Row]:
    names, options = ("breast_cancer_bcac2017", "null_random_phenotype"), kegg_options()
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            shutil.copy(data(f"gwas/{names[i % 2]}.grch37.tsv.gz"), Path(scratch) / f"{i}.tsv.gz")
            for i in range(8)
        ]

        def scan(*stats: object) -> float:
            out = tempfile.mkdtemp(dir=scratch)  # a used folder would be resumed
            return command([program("pathprior"), "scan", *stats, *options, "--out", out]).seconds

        scan(*files[:2])  # fills the cache
        rounds = [((scan(files[0]) + scan(files[1])) / 2, scan(*files)) for _ in range(3)]
        one, eight = map(statistics.median, zip(*rounds, strict=True))
        shares = ", ".join(f"{together / (8 * alone):.2f}" for alone, together in rounds)
        yield Row(
            "Eight GWAS in one command, over eight commands",
            f"{eight / (8 * one):.2f}× ({eight:.1f} s against 8 × {one:.1f} s; rounds: {shares})",
            "at most 0.5×",
            eight <= 4 * one,
        )
        line = [sys.executable, "-c", TABLE, *options[1::2], f"{scratch}/table"]
        command(line)  # fills the cache
        table = command(line)
    yield Row(
        "A table of 1,000 traits, over one trait's warm command",
        f"{table.seconds / one:.1f}× ({table.seconds:.0f} s)",
        "at most 50×",
        table.seconds <= 50 * one,
    )
    yield memory("That table", table.gigabytes, 4)
