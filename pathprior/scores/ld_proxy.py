"""Stand-ins for LD scores, learnt from a GWAS alone.

SNPs in strong LD have nearly the same minor allele frequency and nearly the same |z|. So the number
of a SNP's neighbours that match it, less the number expected by chance, follows its LD score.
Frequencies are the better guide, since association does not move them. Matches of |z| are scarcer
at a real signal, which would turn the correction the wrong way, so they are counted against the
near misses around them and not against the genome.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathprior.readers.significance import magnitude_of
from pathprior.scores.mapping import mean_around

SPACING = 2_000  # one SNP is used in each such stretch, so that dense studies cost no more
REACH = 150_000
MOST_NEIGHBOURS = 60  # on each side
_BLOCK = 2**16


def ld_proxies(snps: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """For each gene, the log of the mean excess of matches around it."""
    stretch = snps["place"].to_numpy() // SPACING
    snps = snps[np.append(True, stretch[1:] != stretch[:-1])]
    places = snps["place"].to_numpy()
    gap = np.diff(places, append=places[-1] + SPACING).clip(max=50_000).mean()
    neighbours = int(np.clip(REACH / gap, 8, MOST_NEIGHBOURS))

    def around_genes(excess: np.ndarray, margin: int) -> np.ndarray:
        return np.log(1.5 + np.nan_to_num(mean_around(places, excess, genes, margin)).clip(-1.0))

    levels = (np.log1p(magnitude_of(snps["neg_log10_p"].to_numpy())) / 0.005).astype(np.int16)
    close, near = (_matches(levels, reach, neighbours // 2) for reach in (8, 40))
    proxies = {"ld_proxy_z": around_genes(close - (near - close) * 17 / 64, 60_000)}
    if (rarity := _rarity(snps)) is not None:
        # A missing frequency gets an arbitrary level, and so matches at the chance rate.
        levels = (1000 * rarity.rank(pct=True)).fillna(pd.Series(places * 7919 % 1000))
        for name, reach, count, margins in (
            ("near", 10, neighbours // 3, (20_000,)),
            ("far", 20, neighbours, (10_000, 100_000)),
        ):
            excess = _excess_matches(levels.to_numpy(np.int16), reach, count)
            proxies |= {f"ld_proxy_{name}_{m}": around_genes(excess, m) for m in margins}
    return pd.DataFrame(proxies)


def _rarity(snps: pd.DataFrame) -> pd.Series | None:
    """Anything that rises as the minor allele gets rarer."""
    for column in snps.columns.intersection(["frequency", "minor_frequency", "se"]):
        values = snps[column].reset_index(drop=True)
        if values.nunique() > 10:
            return values if column == "se" else (values - 0.5).abs().round(9)
    return None


def _excess_matches(levels: NDArray[np.int16], reach: int, neighbours: int) -> np.ndarray:
    chance = np.convolve(np.bincount(levels) / levels.size, np.ones(2 * reach + 1))[reach:-reach]
    return _matches(levels, reach, neighbours) - 2 * neighbours * chance[levels]


def _matches(levels: NDArray[np.int16], reach: int, neighbours: int) -> np.ndarray:
    """How many of the neighbours on both sides have a level within `reach` of each SNP's."""
    matches = np.zeros(levels.size, np.int8)
    for start in range(0, levels.size, _BLOCK):  # a block stays in cache over all the offsets
        block = levels[start : start + _BLOCK + neighbours]
        for offset in range(1, min(neighbours, block.size - 1) + 1):
            close = (np.abs(block[offset:] - block[:-offset]) <= reach)[:_BLOCK].view(np.int8)
            matches[start : start + close.size] += close
            matches[start + offset : start + offset + close.size] += close
    return matches.astype(float)
