"""A made-up genome, GWAS and pathway collection, with a few pathways planted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

BLOCK_SNPS = 40  # LD is AR(1) within a block, with its own strength, and absent between blocks
SPACING = 5_000


@dataclass
class Study:
    gwas: pd.DataFrame
    genes: pd.DataFrame
    sets: dict[str, list[str]]
    network: pd.DataFrame
    planted: list[str]

    def inputs(self) -> dict:
        """The arguments of `scan`."""
        return {
            "stats": self.gwas,
            "pathways": self.sets,
            "genes": self.genes,
            "network": self.network,
        }


def simulate_study(
    seed: int = 0, n_snps: int = 220_000, n_genes: int = 8_000, n_sets: int = 150, planted: int = 3
) -> Study:
    """A polygenic trait. In each planted pathway, a connected third of the genes is causal."""
    rng = np.random.default_rng(seed)
    n_snps -= n_snps % (22 * BLOCK_SNPS)
    chrom, rank = np.divmod(np.arange(n_snps), n_snps // 22)
    position = rank * SPACING + rng.integers(1, SPACING, n_snps)
    anchors = np.sort(rng.choice(n_snps, n_genes, replace=False))  # a SNP at each gene's start
    names = np.array([f"G{i + 1}" for i in range(n_genes)])
    length = rng.lognormal(9.8, 1.0, n_genes).astype(int)
    genes = pd.DataFrame({"gene": names, "chrom": chrom[anchors] + 1, "start": position[anchors]})
    genes["end"] = genes["start"] + length

    effects = rng.normal(0.0, 0.12, n_snps)
    sets, edges = {}, []
    for index in range(n_sets):
        size = int(rng.integers(40, 64) if index < planted else rng.integers(10, 120))
        members = rng.choice(n_genes, min(size, n_genes // 4), replace=False)
        name = f"planted_{index + 1}" if index < planted else f"pathway_{index + 1}"
        sets[name] = names[members].tolist()
        # Each gene joins one of the few before it, so any first part of the list is connected.
        later = np.arange(1, members.size).repeat(2)
        earlier = (later - rng.integers(1, 6, later.size)).clip(0)
        edges.append(np.column_stack([names[members[earlier]], names[members[later]]]))
        if index < planted:
            causal = anchors[members[: members.size // 3]]
            effects[causal] += rng.choice([-4.5, 4.5], causal.size)
    network = pd.DataFrame(np.vstack(edges), columns=["source", "target"]).drop_duplicates()
    network["sign"] = rng.choice([1, -1], len(network), p=[0.8, 0.2])

    z = _through_ld(effects, rng)
    frequency = rng.uniform(0.03, 0.97, n_snps)
    error = (2.0 * 50_000 * frequency * (1.0 - frequency)) ** -0.5
    gwas = pd.DataFrame({"SNP": [f"snp{i + 1}" for i in range(n_snps)], "CHR": chrom + 1})
    gwas["BP"] = position
    gwas["A1"], gwas["A2"] = rng.choice(["A", "T"], n_snps), rng.choice(["C", "G"], n_snps)
    gwas["EAF"], gwas["BETA"], gwas["SE"] = frequency.round(4), (z * error).round(5), error.round(5)
    gwas["P"] = 2.0 * ndtr(-np.abs(z))
    return Study(gwas, genes, sets, network, list(sets)[:planted])


def _through_ld(effects: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """z ~ N(R·effects, R)."""
    blocks = effects.reshape(-1, BLOCK_SNPS).T
    rho = rng.beta(4.0, 2.0, blocks.shape[1])

    def filtered(values: np.ndarray) -> np.ndarray:
        values = values.copy()
        for i in range(1, BLOCK_SNPS):
            values[i] += rho * values[i - 1]
        return values

    innovations = rng.normal(size=blocks.shape)
    innovations[1:] *= np.sqrt(1.0 - rho**2)
    signal = filtered(blocks) + filtered(blocks[::-1])[::-1] - blocks
    return (signal + filtered(innovations)).T.ravel()
