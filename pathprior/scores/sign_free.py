"""Gene scores that do not depend on how alleles are coded."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pathprior.ledger import Ledger
from pathprior.readers.significance import LN10, magnitude_of
from pathprior.scores import panel_moments
from pathprior.scores.gene_scores import GeneScores, size_covariates
from pathprior.scores.ld_proxy import ld_proxies
from pathprior.scores.mapping import Spans, assign, windows
from pathprior.scores.neighbours import Neighbours
from pathprior.scores.panel import Panel


def sign_free_scores(
    snps: pd.DataFrame, genes: pd.DataFrame, margin: int, panel: Panel | None, ledger: Ledger
) -> GeneScores:
    """log mean(1/p) over a gene's SNPs; with a panel, joined to the test of Σz²."""
    genes, spans = assign(snps, genes, margin, ledger)
    places, strength = snps["place"].to_numpy(), snps["neg_log10_p"].to_numpy()
    score = log_mean_inverse_p(strength, spans)
    covariates = size_covariates(genes).join(ld_proxies(snps, genes))
    between = None
    if panel is not None:
        matched = panel.match(snps, False, ledger)
        rows = matched["row"].to_numpy()
        found = windows(places[rows], genes, margin)
        traces, between = panel_moments.square_moments(
            panel, matched["variant"].to_numpy(), genes, found
        )
        covered = found.sizes > 0
        found = Spans(found.first[covered], found.stop[covered])
        squares = found.reduce(np.add, magnitude_of(strength[rows]) ** 2)
        summed = -np.log(sum_of_squares_p(squares, found.sizes, *traces[:, covered]))
        score[covered] = np.logaddexp(score[covered], summed) - np.log(2.0)
        covariates["log_ld_score"] = np.log(panel_moments.ld_scores(panel, genes, margin))
        covariates.loc[covered, "log_effective_snps"] = np.log(found.sizes**2 / traces[0, covered])
    return GeneScores(genes.assign(score=score), covariates, Neighbours.of(genes, spans, between))


def log_mean_inverse_p(neg_log10_p: np.ndarray, spans: Spans) -> np.ndarray:
    with np.errstate(over="ignore"):
        totals = np.log(spans.reduce(np.add, 10.0**neg_log10_p))
    for gene in np.flatnonzero(np.isinf(totals)):  # past the range of a float
        totals[gene] = np.logaddexp.reduce(LN10 * neg_log10_p[spans.first[gene] : spans.stop[gene]])
    return totals - np.log(spans.sizes)


def sum_of_squares_p(
    squares: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray
) -> np.ndarray:
    """The tail of Σz², by the shifted χ² that has its first three cumulants (Imhof 1961).

    The arguments after `squares` are the sums of the LD eigenvalues' powers.
    """
    second, third = np.maximum(second, first), np.maximum(third, first)
    scale, degrees = third / second, second**3 / third**2
    return chdtrc(degrees, ((squares - first) / scale + degrees).clip(0.0)).clip(1e-300)
