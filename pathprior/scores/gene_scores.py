"""The scores that a scan tests, and how they correlate under its null."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathprior.scores.neighbours import Neighbours, Rows
from pathprior.scores.normalise import design_matrix, normalise

type Correlation = Callable[[Rows, Rows], np.ndarray]


@dataclass
class GeneScores:
    """Genes are in genome order. `score` is larger where a gene is more associated, or signed."""

    genes: pd.DataFrame  # gene, symbol, score, and where known chrom, start, end, n_snps
    covariates: pd.DataFrame
    neighbours: Neighbours | None = None
    correlation: Correlation | None = None  # between genes i < j; None for independent genes
    arrays: np.ndarray | None = None  # for the published form: a row of sums for each gene

    def against_other_genes(self, extra: pd.DataFrame | None = None) -> "GeneScores":
        """Scores that are standard normal across the genome, with their correlation learnt."""
        design = design_matrix(pd.concat([self.covariates, extra], axis=1))
        scores = normalise(self.genes["score"].to_numpy(), design)
        correlation = self.neighbours.fit(scores) if self.neighbours else None
        return GeneScores(self.genes.assign(score=scores), self.covariates, self.neighbours,
                          correlation)  # fmt: skip


def size_covariates(genes: pd.DataFrame) -> pd.DataFrame:
    covariates = pd.DataFrame(index=genes.index)
    if "n_snps" in genes:
        covariates["log_snps"] = np.log(genes["n_snps"].clip(lower=1))
    if "start" in genes:
        covariates["log_length"] = np.log(genes["end"] - genes["start"] + 1000.0)
    if "chrom" in genes:
        # X often has another sample size or dosage coding, which shifts all of its genes.
        covariates["on_x"] = (genes["chrom"] == "X") * 1.0
    return covariates
