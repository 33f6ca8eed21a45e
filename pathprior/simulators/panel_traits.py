"""GWAS of simulated traits on real genotypes, and so on real LD."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pathprior.errors import check_choice
from pathprior.readers.genome import coordinates
from pathprior.readers.genotypes import Genotypes

ARCHITECTURES = ("null", "polygenic", "large-locus")


def traits_on_panel(
    genotypes: Genotypes,
    architecture: str,
    replicates: int,
    seed: int = 0,
    planted: np.ndarray | None = None,
) -> Iterator[pd.DataFrame]:
    """Summary statistics in which no pathway is favoured.

    `null` regresses a random phenotype on the people of the panel. The others add what a large
    study with the panel's LD would see: effects at a random 2% of the SNPs, which raise the mean
    χ² to about 1.5, or one SNP with z near 40. `planted` may give each variant an effect
    on top, as the z that it would have alone; then its pathway is favoured.
    """
    check_choice("The architecture", architecture, ARCHITECTURES)
    rng = np.random.default_rng(seed)
    people, variants = np.arange(len(genotypes.people)), genotypes.variants
    counts = genotypes.read(people, np.arange(len(variants)))
    frequency = np.nanmean(counts, axis=0, dtype=float) / 2.0
    order = np.argsort(coordinates(variants["chrom"], variants["pos"]), kind="stable")
    varies = order[np.nanstd(counts, axis=0)[order] > 0]
    x = np.nan_to_num(counts - 2.0 * frequency.astype(np.float32))[:, varies]
    x /= np.linalg.norm(x, axis=0)
    table = variants.iloc[varies].assign(frequency=frequency[varies]).reset_index(drop=True)
    for _ in range(replicates):
        phenotype = rng.standard_normal(people.size).astype(np.float32)
        phenotype -= phenotype.mean()
        z = (phenotype / phenotype.std()) @ x
        if architecture == "polygenic":
            causal = np.flatnonzero(rng.random(len(table)) < 0.02)
            signal = spread_by_ld(x, table, causal, rng.standard_normal(causal.size))
            z += signal * np.sqrt(0.5 / np.mean(signal**2))
        elif architecture == "large-locus":
            z += spread_by_ld(x, table, rng.integers(len(table), size=1), np.array([40.0]))
        if planted is not None:
            causal = np.flatnonzero(planted[varies])
            z += spread_by_ld(x, table, causal, planted[varies][causal])
        yield table.assign(z=z.astype(float))


def spread_by_ld(
    x: np.ndarray, variants: pd.DataFrame, causal: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    """R·effects, within 500 kb of each causal SNP: further off, a panel's LD is only noise."""
    places = coordinates(variants["chrom"], variants["pos"])
    signal = np.zeros(len(variants), np.float32)
    starts, stops = (np.searchsorted(places, places[causal] + d) for d in (-500_000, 500_000))
    for snp, effect, start, stop in zip(causal, effects, starts, stops, strict=True):
        signal[start:stop] += effect * (x[:, snp] @ x[:, start:stop])
    return signal
