"""The correlation between the scores of genes that lie near one another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import nnls

from pathprior.readers.genome import coordinates
from pathprior.scores.mapping import Spans

type Rows = NDArray[np.intp]

LENGTH_SCALES = np.array([20e3, 100e3, 500e3, 3e6])
REACH = 10_000_000  # genes further apart are independent
FITTED_OFFSETS = 48  # each gene is paired with this many of the next, to fit the weights
# The fit is an average over the genome, and clusters of related genes are more alike than that.
CAUTION = 1.5


def nearby_pairs(
    places: NDArray[np.int64], groups: Rows, most_offset: int
) -> Iterator[tuple[Rows, Rows]]:
    """Pairs i < j of one group within reach, an offset at a time. Places rise within a group."""
    first = np.arange(places.size)
    for offset in range(1, most_offset + 1):
        first = first[first + offset < places.size]
        second = first + offset
        first = first[(groups[second] == groups[first]) & (places[second] - places[first] < REACH)]
        if first.size == 0:
            return
        yield first, first + offset


@dataclass
class Neighbours:
    """Correlation as a weighted sum of kernels: of distance, shared SNPs and panel LD."""

    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    spans: Spans | None = None
    panel: sparse.csr_array | None = None  # above the diagonal
    ld_rank: np.ndarray | None = None  # from 0 to 1; correlation reaches further where LD is high

    @classmethod
    def of(
        cls, genes: pd.DataFrame, spans: Spans | None = None, panel: sparse.csr_array | None = None
    ) -> "Neighbours":
        """Genes with no location must come last. They are put out of each other's reach."""
        placed = genes[["chrom", "start", "end"]].notna().all(axis=1).to_numpy()
        apart = 2**41 + REACH * np.arange(len(genes))
        starts, ends = (
            np.where(placed, coordinates(genes["chrom"], genes[side].fillna(0)), apart)
            for side in ("start", "end")
        )
        return cls(starts, ends, spans, panel)

    def kernels(self, i: Rows, j: Rows) -> np.ndarray:
        gap = (self.starts[j] - self.ends[i]).clip(0)
        rows = list(np.exp(-gap / LENGTH_SCALES[:, None]))
        if self.ld_rank is not None:
            rows += [row * (self.ld_rank[i] * self.ld_rank[j]) ** 2 for row in rows[1:3]]
        if self.spans is not None:
            rows.append(self.spans.shared(i, j))
        if self.panel is not None:
            rows.append(self.panel[i, j])
        return np.array(rows)

    def fit(self, scores: np.ndarray) -> Callable[[Rows, Rows], np.ndarray]:
        """Non-negative least squares on the products of nearby scores, averaged over any traits."""
        scores = scores.reshape(self.starts.size, -1)
        size = len(self.kernels(np.zeros(1, int), np.zeros(1, int)))
        gram, products = 1e-6 * np.eye(size), np.zeros(size)
        for i, j in nearby_pairs(self.starts, np.zeros(len(scores), int), FITTED_OFFSETS):
            kernels = self.kernels(i, j)
            gram += kernels @ kernels.T
            products += kernels @ (scores[i] * scores[j]).mean(axis=1)
        root = np.linalg.cholesky(gram)
        weights = CAUTION * nnls(root.T, np.linalg.solve(root, products))[0]
        return lambda i, j: (weights @ self.kernels(i, j)).clip(-1.0, 1.0)
