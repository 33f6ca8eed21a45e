"""Scans of many sets: power against GSEA, and false positives on real tables."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import pathprior
from benchmarks.harness import Row, data
from benchmarks.speed._shared import r_numbers
from benchmarks.verification._shared import ALLOWANCE, false_positives, mean_and_error
from pathprior.simulators.enrichment import shifted_sets
from pathprior.simulators.files import write_gmt

FGSEA = """
genes <- read.delim("{folder}/genes.tsv"); set.seed(1)
found <- fgsea(gmtPathways("{folder}/sets.gmt"), setNames(genes$z, genes$gene), nproc = 1)[padj < 0.05]
cat("\\n", sum(startsWith(found$pathway, "planted")), nrow(found))
"""


def run() -> Iterator[Row]:
    rng = np.random.default_rng(3)
    yield from real_tables(rng)
    yield many_null_sets(rng)
    for shift in (1.0, 1.5, 2.0):
        counts = []
        for _ in range(4):
            genes, sets = shifted_sets(rng, shift=shift)
            called = pathprior.enrich(genes, sets).pathways.query("q_value < 0.05")["pathway"]
            with tempfile.TemporaryDirectory() as folder:
                genes.to_csv(f"{folder}/genes.tsv", sep="\t", index=False)
                write_gmt(sets, Path(folder) / "sets.gmt")
                theirs = r_numbers("fgsea", FGSEA.format(folder=folder))
            counts.append([called.str.startswith("planted").sum(), len(called), *theirs])
        ours, all_ours, theirs, all_theirs = np.mean(counts, axis=0)
        measured = (f"{ours:.1f} ({all_ours - ours:.1f} false) against "
                    f"{theirs:.1f} ({all_theirs - theirs:.1f})")  # fmt: skip
        what = f"Of 50 sets with 30% of genes moved by {shift:g}: found at q < 0.05, beside fgsea"
        yield Row(what, measured, "more", ours > theirs)


def real_tables(rng: np.random.Generator) -> Iterator[Row]:
    def rates(path: Path, draw) -> tuple[str, bool]:
        sets = {f"{k}-{i}": draw() for k in range(10) for i in range(300)}
        table = pathprior.enrich(path, sets).pathways.dropna(subset="p_value")
        batches = table.groupby(table["pathway"].str[0])["p_value"]
        return false_positives([p.to_numpy() for _, p in batches])

    path = data("gene_stats/hoxa1_knockdown.deseq2.csv.gz")
    genes = pd.read_csv(path, index_col=0).dropna(subset="pvalue").sort_values("baseMean").index
    for name, pool in {"top 10%": genes[-1600:], "top 30%": genes[-4800:], "lower half": genes[:8000],
                       "all": genes}.items():  # fmt: skip
        measured, met = rates(
            path, lambda pool=pool: rng.choice(pool, rng.integers(10, 200), False)
        )
        yield Row(
            f"HOXA1 knockdown, random sets by expression: {name}", measured, "0.05; 0.001", met
        )

    path = data("gene_stats/crohns.magma.genes.out.gz")
    ordered = pd.read_csv(path, sep="\t").sort_values(["CHR", "START"])["GENE"].to_numpy()
    measured, met = rates(path, lambda: ordered[rng.integers(19_400) :][: rng.integers(8, 60)])
    yield Row("Crohn's disease, runs of neighbouring genes", measured, "0.05; 0.001", met)
    measured, met = rates(path, lambda: rng.choice(ordered, rng.integers(5, 100), False))
    yield Row("Crohn's disease, random sets", measured, "0.05; 0.001", met)


def many_null_sets(rng: np.random.Generator) -> Row:
    shares = []
    for _ in range(15):
        genes, sets = shifted_sets(rng, n_sets=5000, planted=0)
        associated = rng.random(len(genes)) < 0.15
        genes["z"] = rng.standard_normal(len(genes)) * np.where(associated, 3.0, 1.0)
        called = pathprior.enrich(genes, sets).genes.query("significant")["gene"]
        shares.append(called.isin(genes["gene"][~associated]).mean())
    rate, error = mean_and_error(np.array(shares))
    met = rate <= 0.05 + ALLOWANCE * error
    return Row(
        "Gene FDR after scanning 5,000 random sets", f"{rate:.3f} ± {error:.3f}", "0.05", met
    )
