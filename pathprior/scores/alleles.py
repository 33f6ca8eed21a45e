"""Matching the variants of one table to another's, through swapped or complemented alleles."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

COMPLEMENTS = {"A": "T", "T": "A", "C": "G", "G": "C"}
# An A/T or C/G SNP is oriented by its frequency only where that is clearly off one half.
CLEAR_FREQUENCY = 0.4


def orientation(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[np.ndarray, NDArray[np.bool_]]:
    """Row by row: 1 if both count the same allele, -1 if opposite alleles, 0 if neither.

    The second array marks A/T and C/G SNPs, whose orientation here assumes one strand.
    """
    a, b = (ours.get(name, pd.Series(np.nan, ours.index)).astype(str).reset_index(drop=True)
            for name in ("effect_allele", "other_allele"))  # fmt: skip
    c, d = (theirs[name].astype(str).reset_index(drop=True)
            for name in ("effect_allele", "other_allele"))  # fmt: skip

    def agrees(effect: pd.Series, other: pd.Series) -> np.ndarray:
        unknown = b.isna() | (b == "0")
        same = (effect == c) & ((other == d) | unknown)
        swapped = (effect == d) & ((other == c) | unknown)
        return same.to_numpy(int) - swapped.to_numpy(int)

    direct = agrees(a, b)
    complemented = agrees(a.map(COMPLEMENTS).astype(str), b.map(COMPLEMENTS).astype(str))
    ambiguous = (c.map(COMPLEMENTS).astype(str) == d).to_numpy(bool)
    return np.where(direct != 0, direct, complemented), ambiguous


def minor_allele_sign(snps: pd.DataFrame) -> np.ndarray:
    """1 where the effect allele is the minor one, else -1. At one half, the first by name is."""
    frequency = snps["frequency"].to_numpy()
    major = frequency > 0.5
    even = np.flatnonzero(frequency == 0.5)
    if "effect_allele" in snps and "other_allele" in snps:
        effect, other = (snps[n].iloc[even].astype(str) for n in ("effect_allele", "other_allele"))
        major[even] = effect > other
    return np.where(major, -1.0, 1.0)
