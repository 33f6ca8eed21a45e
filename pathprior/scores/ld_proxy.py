"""A stand-in for LD scores, learnt from a GWAS alone.

SNPs in strong LD have nearly the same |z|, with or without an effect. So the number of a SNP's
neighbours whose |z| is close to its own, less the number expected by chance, follows its LD score.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathprior.scores.mapping import windows

NEIGHBOURS = 20  # on each side
TOLERANCE = 0.15
MARGINS = (50_000, 250_000)
_STEP = 0.01  # |z| is compared in whole steps
_BLOCK = 2**16


def ld_proxies(
    places: NDArray[np.int64], magnitude: np.ndarray, genes: pd.DataFrame
) -> pd.DataFrame:
    """For each gene, the mean excess of matches among the SNPs within each margin."""
    levels = np.minimum(magnitude / _STEP + 0.5, 10_000).astype(np.int16)
    reach = round(TOLERANCE / _STEP)
    shares = np.bincount(levels) / levels.size
    chance = np.convolve(shares, np.ones(2 * reach + 1))[reach:-reach]
    matches = np.zeros(levels.size, np.int8)
    for start in range(0, levels.size, _BLOCK):  # a block stays in cache over all the offsets
        block = levels[start : start + _BLOCK + NEIGHBOURS]
        for offset in range(1, min(NEIGHBOURS, block.size - 1) + 1):
            close = (np.abs(block[offset:] - block[:-offset]) <= reach)[:_BLOCK].view(np.int8)
            matches[start : start + close.size] += close
            matches[start + offset : start + offset + close.size] += close
    running = np.zeros(levels.size + 1)
    np.cumsum(matches - (2 * NEIGHBOURS * chance)[levels], out=running[1:])
    proxies = {}
    for margin in MARGINS:
        spans = windows(places, genes, margin)
        excess = (running[spans.stop] - running[spans.first]) / spans.sizes.clip(1)
        proxies[f"ld_proxy_{margin // 1000}kb"] = np.log(3.0 + excess.clip(-2.0))
    return pd.DataFrame(proxies)
