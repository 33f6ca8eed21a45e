"""z-scores and p-values, kept exact far past the range of a float."""

import numpy as np
import pandas as pd
from scipy import special

from pathprior.errors import InputError
from pathprior.readers.tables import Table, text

LN10 = np.log(10.0)
BEYOND_FLOAT = 324.0  # -log10 of the smallest float, rounded up


def neg_log10_p_of(z: np.ndarray) -> np.ndarray:
    return np.maximum(-(special.log_ndtr(-np.abs(z)) + np.log(2.0)) / LN10, 0.0)


def magnitude_of(neg_log10_p: np.ndarray) -> np.ndarray:
    """|z| for a two-sided p-value."""
    return np.abs(special.ndtri_exp(-LN10 * neg_log10_p - np.log(2.0)))


def read_p_values(table: Table, values: pd.Series) -> np.ndarray:
    """-log10 p. Text too small for a float keeps its size; a plain 0 becomes infinity."""
    p = table.numbers(values)
    table.refuse(
        values,
        (p > 1.0 + 1e-6) | (p < 0.0),
        "is not a p-value",
        "If the column holds -log10 p, say so with --columns neg_log10_p=HEADING.",
    )
    with np.errstate(divide="ignore"):
        result = np.abs(np.log10(p))
    tiny = p < 1e-300
    if tiny.any() and not pd.api.types.is_numeric_dtype(values):
        parts = text(values[tiny]).str.replace(",", ".").str.extract(r"^([\d.]+)[eE](-\d+)$")
        with np.errstate(divide="ignore"):
            exact = -(np.log10(parts[0].astype(float)) + parts[1].astype(float)).to_numpy()
        result[tiny] = np.where(np.isnan(exact), result[tiny], exact)
    return result


def fill_zero_p(neg_log10_p: np.ndarray) -> np.ndarray:
    """A p-value of 0, with nothing to give its size, ranks with the strongest there can be."""
    zero = np.isinf(neg_log10_p)
    if not zero.any():
        return neg_log10_p
    return np.where(zero, np.nanmax(neg_log10_p[~zero], initial=BEYOND_FLOAT), neg_log10_p)


def refuse_thresholded(name: str, neg_log10_p: np.ndarray, rows: str) -> None:
    """Any whole study has large p-values. The limits are far outside chance for one that is."""
    largest = 10.0 ** -neg_log10_p.min()
    if (neg_log10_p.size >= 30 and largest <= 0.1) or (neg_log10_p.size >= 500 and largest <= 0.5):
        raise InputError(
            f"{name} holds only significant {rows}: its largest p-value is {largest:.2g}. "
            f"Pathways are judged against all {rows}, so the whole table is needed, unfiltered."
        )
