"""Judging methods against a known truth. A smaller value is stronger evidence."""

import numpy as np
import pandas as pd

RESAMPLES = 200


def roc_curve(values: np.ndarray, associated: np.ndarray) -> pd.DataFrame:
    thresholds = np.append(-np.inf, np.unique(values))
    null, causal = (
        np.searchsorted(np.sort(values[chosen]), thresholds, side="right") / chosen.sum()
        for chosen in (~associated, associated)
    )
    return pd.DataFrame({"false_positive_rate": null, "power": causal})


def power_at(values: np.ndarray, associated: np.ndarray, rate: float = 0.05) -> tuple[float, float]:
    """Power at a false-positive rate, and its error by bootstrap: the threshold is estimated too."""

    def power(null: np.ndarray, causal: np.ndarray) -> float:
        threshold = np.sort(null)[int(rate * null.size)]
        # Ties at the threshold count in the proportion that would give exactly this rate.
        share = (rate * null.size - np.sum(null < threshold)) / np.sum(null == threshold)
        return np.mean(causal < threshold) + share * np.mean(causal == threshold)

    rng, groups = np.random.default_rng(0), (values[~associated], values[associated])
    resampled = [power(*(rng.choice(g, g.size) for g in groups)) for _ in range(RESAMPLES)]
    return float(power(*groups)), float(np.std(resampled))
