"""The simulation of Zhang and others (2014): ten causal SNPs in five connected genes."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from pathprior.readers.genome import chromosomes
from pathprior.readers.genotypes import Genotypes

CAUSAL_GENES, CAUSAL_SNPS_IN_EACH = 5, 2


@dataclass
class SelectionStudy:
    counts: np.ndarray  # people by SNPs, of the minor allele
    gene_of_snp: np.ndarray
    network: nx.Graph
    causal: np.ndarray
    liability: np.ndarray

    @property
    def status(self) -> np.ndarray:
        return 1.0 * (self.liability > 0)

    def inputs(self, people: slice = slice(None)) -> dict:
        """The arguments of `select`. The trait is `status`; `liability` is in the table too."""
        rank = np.arange(self.gene_of_snp.size) - np.searchsorted(
            self.gene_of_snp, self.gene_of_snp
        )
        starts = 100_000 * np.arange(1, self.gene_of_snp[-1] + 2)
        variants = pd.DataFrame({"snp": np.char.add("snp", np.arange(rank.size).astype(str))})
        variants["chrom"] = chromosomes(pd.Series("1", variants.index))
        variants["pos"] = starts[self.gene_of_snp] + rank
        ids = [f"person{i}" for i in range(len(self.counts))][people]
        genes = {"gene": [f"g{i}" for i in range(starts.size)], "chrom": 1, "start": starts}
        pheno = {"IID": ids, "status": self.status[people], "liability": self.liability[people]}
        variants = variants.assign(effect_allele="A", other_allele="G")
        return {
            "genotypes": Genotypes.from_counts(self.counts[people], variants, ids),
            "pheno": pd.DataFrame(pheno),
            "pheno_name": "status",
            "genes": pd.DataFrame(genes).assign(end=starts + 50_000),
            "network": nx.relabel_nodes(self.network, "g{}".format),
        }


def linked_genotypes(
    rng: np.random.Generator, people: int, snps: int, rho: float = 0.8
) -> np.ndarray:
    """Allele counts from thresholded AR(1) haplotypes."""
    latent = rng.standard_normal((snps, 2, people))
    for j in range(1, snps):
        latent[j] = rho * latent[j - 1] + np.sqrt(1.0 - rho**2) * latent[j]
    return (latent > rng.uniform(-0.9, 0.9, (snps, 1, 1))).sum(axis=1, dtype=np.float32).T


def simulate_selection(
    rng: np.random.Generator,
    explained: float = 0.5,
    panel: Genotypes | None = None,
    dominant: bool = False,
    people: int = 400,
    n_snps: int = 300,
    n_genes: int = 22,
) -> SelectionStudy:
    """With a `panel`, a gene is a run of its common SNPs, and each person a mosaic of its people."""
    sizes = 4 + rng.multinomial(n_snps - 4 * n_genes, rng.dirichlet(np.full(n_genes, 2.0)))
    blocks = [
        linked_genotypes(rng, people, size) if panel is None else _mosaic(rng, panel, people, size)
        for size in sizes.tolist()
    ]
    counts, gene_of_snp = np.hstack(blocks), np.arange(n_genes).repeat(sizes)
    counts = np.where(counts.mean(axis=0) > 1.0, 2.0 - counts, counts)

    order = rng.permutation(n_genes)  # each gene joins an earlier one, so the first few connect
    network = nx.Graph((order[i], order[rng.integers(i)]) for i in range(1, n_genes))
    network.add_edges_from(rng.choice(n_genes, 2, replace=False) for _ in range(n_genes // 4))
    causal = np.zeros(n_snps, bool)
    for gene in order[:CAUSAL_GENES]:
        causal[rng.choice(np.flatnonzero(gene_of_snp == gene), CAUSAL_SNPS_IN_EACH, False)] = True
    coded = counts[:, causal].clip(max=1.0 if dominant else 2.0)
    genetic = (coded - coded.mean(axis=0)) / coded.std(axis=0) @ rng.choice([-1, 1], causal.sum())
    liability = explained**0.5 * genetic / genetic.std()
    liability += (1.0 - explained) ** 0.5 * rng.standard_normal(people)
    return SelectionStudy(counts, gene_of_snp, network, causal, liability)


def _mosaic(rng: np.random.Generator, panel: Genotypes, people: int, size: int) -> np.ndarray:
    start = rng.integers(len(panel.variants) - 3 * size - 20)
    counts = panel.read(np.arange(len(panel.people)), np.arange(start, start + 3 * size + 20))
    common = np.abs(counts.mean(axis=0) - 1.0) < 0.9
    if common.sum() < size:
        return _mosaic(rng, panel, people, size)
    return counts[:, common][rng.integers(len(counts), size=people), :size]
