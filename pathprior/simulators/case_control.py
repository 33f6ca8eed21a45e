"""The simulation of Yang, Basu and Zhang (2020): one pathway in a case-control study.

Haplotypes are thresholded AR(1) normals, independent between genes. Disease follows a logistic
model in the counts of minor alleles.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

# The paper's Figure 1 is not available. This tree and these effects give its comparators' power.
BENCHMARK_PARENTS = (0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 10, 10, 11, 11, 12, 12, 18)
BENCHMARK_EFFECTS = (0.06, 0.05, 0.05, 0.04, 0.04, 0.04, 0.03, 0.02, 0.02, 0.02) + (0.0,) * 10


class Replicate(NamedTuple):
    genotypes: np.ndarray  # people by SNPs, cases first
    status: np.ndarray

    def z_scores(self) -> np.ndarray:
        """Score tests of each SNP."""
        x, y = self.genotypes - self.genotypes.mean(axis=0), self.status - self.status.mean()
        return (y @ x) / np.sqrt((x**2).sum(axis=0).clip(1e-9) * y.var())


@dataclass(frozen=True)
class Design:
    log_odds: tuple[float, ...] = BENCHMARK_EFFECTS  # of each causal SNP, by gene
    snps: tuple[int, ...] = (10,) * 20
    causal_snp_share: float = 1.0
    known_edge_share: float = 1.0
    rho: float = 0.4
    cases: int = 500
    controls: int = 500
    background_rate: float = 0.05

    @property
    def gene_of_snp(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.snps)), self.snps)

    def edges(self, rng: np.random.Generator) -> np.ndarray:
        """The edges that the analyst knows of."""
        tree = np.column_stack([BENCHMARK_PARENTS, np.arange(1, 20)])
        return rng.permutation(tree)[: round(self.known_edge_share * len(tree))]

    def replicate(self, rng: np.random.Generator, associated: bool = True) -> Replicate:
        genes = self.gene_of_snp
        thresholds = ndtri(rng.uniform(0.05, 0.4, genes.size)).astype(np.float32)
        rank = np.arange(genes.size) - np.searchsorted(genes, genes)
        causal = rank < np.round(self.causal_snp_share * np.array(self.snps))[genes]
        effects = np.array(self.log_odds)[genes] * causal * associated
        status = np.repeat([1.0, 0.0], [self.cases, self.controls])
        # Genes with no effect are the same in cases and controls, and need no rejection step.
        active = np.isin(genes, genes[effects != 0])
        genotypes = np.empty((status.size, genes.size), np.float32)
        genotypes[:, ~active] = self._people(rng, status.size, rank[~active], thresholds[~active])
        cases = controls = np.empty((0, active.sum()), np.float32)
        while active.any() and (len(cases) < self.cases or len(controls) < self.controls):
            people = self._people(rng, 1000, rank[active], thresholds[active])
            ill = rng.random(1000) < expit(logit(self.background_rate) + people @ effects[active])
            cases, controls = np.vstack([cases, people[ill]]), np.vstack([controls, people[~ill]])
        if active.any():
            genotypes[:, active] = np.vstack([cases[: self.cases], controls[: self.controls]])
        return Replicate(genotypes, status)

    def _people(
        self, rng: np.random.Generator, n: int, rank: np.ndarray, thresholds: np.ndarray
    ) -> np.ndarray:
        latent = rng.standard_normal((rank.size, 2, n), np.float32)
        for step in range(1, rank.max(initial=0) + 1):
            rows = np.flatnonzero(rank == step)
            latent[rows] = self.rho * latent[rows - 1] + (1 - self.rho**2) ** 0.5 * latent[rows]
        return (latent < thresholds[:, None, None]).sum(axis=1, dtype=np.float32).T


def _with_genes(kept: tuple[int, ...]) -> Design:
    return Design(tuple(effect * (i in kept) for i, effect in enumerate(BENCHMARK_EFFECTS)))


# The rows of the paper's Table 1. It chose its 2 and 6 causal genes at random, once.
SCENARIOS = {
    "benchmark": Design(),
    **{f"effect-{x:g}": Design(tuple(x * np.array(BENCHMARK_EFFECTS))) for x in (0.5, 0.75, 1.25)},
    "causal-genes-10": _with_genes((1, 4)),
    "causal-genes-30": _with_genes((0, 1, 2, 4, 5, 8)),
    "causal-genes-100": Design(tuple(effect or 0.01 for effect in BENCHMARK_EFFECTS)),
    **{f"snps-{n}": Design(snps=(n,) * 20) for n in (7, 13, 16)},
    **{f"causal-snps-{n}": Design(causal_snp_share=n / 100) for n in (70, 50, 30)},
    **{f"edges-{n}": Design(known_edge_share=n / 100) for n in (75, 50, 25)},
    **{f"rho-{rho}": Design(rho=rho) for rho in (0.3, 0.5, 0.6)},
}


def as_scan_inputs(
    design: Design, z: np.ndarray, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    """Lay replicates' z-scores along one genome, as the arguments of a single `scan`."""
    n_genes, total = len(design.snps), len(z) * len(design.snps)
    names = np.char.add("g", np.arange(total).astype(str))
    chrom, slot = np.divmod(np.arange(total), -(-total // 5))  # clear of the MHC on 6
    start = 30_000 * (slot + 1)
    gene = (n_genes * np.arange(len(z))[:, None] + design.gene_of_snp).ravel()
    position = start[gene] + np.arange(gene.size) - np.searchsorted(gene, gene)
    edges = np.vstack([design.edges(rng) + n_genes * i for i in range(len(z))])
    labels = [f"replicate_{i:05}" for i in range(len(z))]
    return {
        "stats": pd.DataFrame({"CHR": chrom[gene] + 1, "BP": position, "Z": z.ravel()}),
        "pathways": pd.DataFrame({"pathway": np.repeat(labels, n_genes), "gene": names}),
        "genes": pd.DataFrame(
            {"gene": names, "chrom": chrom + 1, "start": start, "end": start + 999}
        ),
        "network": pd.DataFrame(names[edges], columns=["source", "target"]),
    }
