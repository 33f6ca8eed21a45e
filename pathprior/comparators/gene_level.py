"""Comparators that take one statistic for each gene. Sets are the rows of a sparse matrix."""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from pathprior.errors import import_extra
from pathprior.inference.multiplicity import q_values


def storey_q_values(p: np.ndarray) -> np.ndarray:
    """Storey and Tibshirani (2003), with the null share estimated from p-values above one half."""
    return q_values(p) * min(1.0, (np.sum(p > 0.5) + 1.0) / (0.5 * p.size))


def two_stage(p: np.ndarray, sets: sparse.csr_array, level: float = 0.05) -> pd.DataFrame:
    """Call genes at an FDR, then test each set's table of counts by Fisher's exact test."""
    called = storey_q_values(p) <= level
    sizes, hits = sets.sum(axis=1), sets @ called.astype(float)
    cells = hits, sizes - hits, called.sum() - hits, p.size - sizes - called.sum() + hits
    a, b, c, d = (cell + 0.5 for cell in cells)
    tail = stats.hypergeom.sf(hits - 1, p.size, called.sum(), sizes)
    return pd.DataFrame({"statistic": np.log(a * d / (b * c)), "p_value": tail})


def mean_shift(
    scores: np.ndarray,
    sets: sparse.csr_array,
    correlation_sums: np.ndarray,
    two_sided: bool = False,
    competitive: bool = True,
) -> pd.DataFrame:
    """The mean score of each set against that of the other genes, as in MAGMA's competitive test.

    The scores are standardised and free of their covariates. `correlation_sums` is each set's sum
    of correlations over its pairs of genes. Without `competitive`, the mean is compared with 0.
    """
    sizes = sets.sum(axis=1)
    variance = (sizes + 2.0 * correlation_sums.clip(0.0)) * (
        1.0 - competitive * sizes / scores.size
    )
    z = sets @ (scores - competitive * scores.mean()) / np.sqrt(variance)
    p = 2.0 * stats.norm.sf(np.abs(z)) if two_sided else stats.norm.sf(z)
    return pd.DataFrame({"statistic": z, "p_value": p})


def gsea(
    scores: np.ndarray,
    sets: sparse.csr_array,
    weighted: bool = True,
    draws: int = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """Preranked GSEA (Subramanian and others 2005), by GSEApy. Its statistic is the NES."""
    gseapy = import_extra("gseapy", "compare", "GSEA")
    names = np.char.add("G", np.arange(scores.size).astype(str))
    members = np.split(names[sets.indices], sets.indptr[1:-1])
    ranked = pd.Series(scores, names).sort_values(ascending=False, kind="stable")
    table = gseapy.prerank(
        ranked, {str(i): genes.tolist() for i, genes in enumerate(members)}, min_size=1,
        max_size=scores.size, permutation_num=draws, weight=float(weighted), seed=seed,
        no_plot=True, threads=2,
    ).res2d  # fmt: skip
    table = table.set_index(table["Term"].astype(int)).reindex(range(len(members)))
    p = table["NOM p-val"].to_numpy(float).clip(1.0 / (draws + 1))
    return pd.DataFrame({"statistic": table["NES"].to_numpy(float), "p_value": p})
