"""Many traits against KEGG: eight files in one command, and a table of a thousand."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, data
from benchmarks.speed._shared import command, memory, program

TABLE = """
import sys, numpy, pandas, pathprior
genes = pandas.read_csv(sys.argv[1], sep="\\t", header=None)[0]
table = pandas.DataFrame(numpy.random.default_rng(0).exponential(size=(len(genes), 1000)), genes)
pathprior.scan_table(table, sys.argv[2], genes=sys.argv[1], out=sys.argv[3])
"""


def run() -> Iterator[Row]:
    genes, kegg = data("genes/NCBI37.3.gene.loc"), data("pathways/kegg_kgml")
    names = ("breast_cancer_bcac2017", "null_random_phenotype")
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            shutil.copy(data(f"gwas/{names[i % 2]}.grch37.tsv.gz"), Path(scratch) / f"{i}.tsv.gz")
            for i in range(8)
        ]
        scan, options = (
            [program("pathprior"), "scan"],
            ["--genes", genes, "--pathways", kegg, "--out"],
        )
        alone = [
            command([*scan, file, *options, f"{scratch}/one"]).seconds for file in files[:2] * 2
        ]
        one = sum(alone[2:]) / 2  # the first two fill the cache
        eight = command([*scan, *files, *options, f"{scratch}/eight"]).seconds
        yield Row(
            "Eight GWAS in one command, over eight commands",
            f"{eight / (8 * one):.2f}× ({eight:.1f} s against 8 × {one:.1f} s)",
            "at most 0.5×",
            eight <= 4 * one,
        )
        table = command([sys.executable, "-c", TABLE, genes, kegg, f"{scratch}/table"])
    yield Row(
        "A table of 1,000 traits, over one trait's warm command",
        f"{table.seconds / one:.1f}× ({table.seconds:.0f} s)",
        "at most 50×",
        table.seconds <= 50 * one,
    )
    yield memory("That table", table.gigabytes, 4)
