"""What a scan of many pathways says about each."""

import numpy as np
from scipy.special import expit, log_expit, softmax

# Beta(1, 9) on the share of associated pathways: alone, a pathway has prior odds of 1 to 9.
NULL_LEAN = 9.0


def null_probabilities(log_bf: np.ndarray) -> np.ndarray:
    """P(null | all the Bayes factors), averaged over the unknown share that is associated."""
    log_odds = np.linspace(-14.0, 6.0, 201)
    log_posterior = log_expit(log_odds) + NULL_LEAN * log_expit(-log_odds)
    log_posterior += [np.logaddexp(log_expit(-x), log_expit(x) + log_bf).sum() for x in log_odds]
    weights = softmax(log_posterior)
    likely = weights > 1e-12
    return weights[likely] @ expit(-log_odds[likely, None] - log_bf)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) adjustment."""
    order = np.argsort(p)[::-1]
    q = np.empty_like(p)
    q[order] = np.minimum.accumulate(p[order] * p.size / np.arange(p.size, 0, -1))
    return q
