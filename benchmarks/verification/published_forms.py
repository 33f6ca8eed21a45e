"""Where the papers' own forms fail, beside the defaults on the same data."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

import pathprior
from benchmarks.harness import Row, data
from benchmarks.verification._shared import kegg, locations, panel
from pathprior.simulators.selection import simulate_selection

PAPERS_THRESHOLD = 0.00026


@cache
def null_gwas(model: str) -> pd.DataFrame:
    """A random phenotype on real LD. The smaller pathways suffice, and are quick."""
    gwas = data("gwas/null_random_phenotype.grch37.tsv.gz")
    result = pathprior.scan(gwas, kegg(), genes=locations(), model=model, max_genes=64, top=0)
    return result.pathways.dropna(subset="p_value")


def run() -> Iterator[Row]:
    for model in ("published", "competitive"):
        table = null_gwas(model)
        passed = (table["prob_null"] < PAPERS_THRESHOLD).sum()
        measured = f"{(table['p_value'] < 0.05).mean():.1%}; {passed} of {len(table)}"
        yield Row(
            f"`scan`, {model}, on a random phenotype: p < 0.05; past the paper's threshold",
            measured,
        )

    rng = np.random.default_rng(6)
    table = pd.read_csv(data("gene_stats/hoxa1_knockdown.deseq2.csv.gz"), index_col=0).dropna(
        subset="pvalue"
    )
    pool = table["baseMean"].nlargest(len(table) // 5).index
    sets = {f"set {i}": rng.choice(pool, 100, False) for i in range(16)}
    for model in ("published", "identified"):
        result = pathprior.enrich(table, sets, model=model)
        called = (result.pathways["p_value"] < 0.05).sum()
        measured = f"{called} of 16; {result.genes['significant'].mean():.0%}"
        yield Row(
            f"`enrich`, {model}, random sets of well-expressed genes: p < 0.05; genes called",
            measured,
        )

    shares: dict[str, list] = {"published": [], "snp": []}
    for _ in range(2):
        study = simulate_selection(rng, 0.5, panel(), n_snps=2000, n_genes=30)
        study.liability = rng.permutation(study.liability)
        for model, found in shares.items():
            found.append(
                pathprior.select(**study.inputs(), model=model, folds=2, max_sweeps=1000).genes
            )
    for model, found in shares.items():
        genes = pd.concat(found)
        means = genes.groupby(pd.qcut(genes["n_snps"], 3))["pip"].mean()
        what = (
            f"`select`, {model}, permuted trait: mean probability of small / middling / large genes"
        )
        yield Row(what, " / ".join(f"{mean:.3f}" for mean in means))
