"""Comparators that select SNPs, by scikit-learn. A SNP's statistic is larger the sooner it enters."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from pathprior.errors import import_extra


def _linear_models() -> Any:
    return import_extra("sklearn.linear_model", "compare", "This comparator")


def _by_entry(path: np.ndarray) -> pd.DataFrame:
    """`path` holds the coefficients, SNPs by steps."""
    active = path != 0
    statistic = np.where(active.any(axis=1), path.shape[1] - active.argmax(axis=1), 0)
    return pd.DataFrame({"statistic": statistic * 1.0, "p_value": np.nan})


def _standardised(genotypes: np.ndarray) -> np.ndarray:
    centred = np.nan_to_num(genotypes - np.nanmean(genotypes, axis=0, dtype=float))
    return centred / centred.std(axis=0).clip(1e-9)


def lasso(genotypes: np.ndarray, trait: np.ndarray) -> pd.DataFrame:
    """The order of entry into the LASSO path."""
    x, y = _standardised(genotypes), trait - trait.mean()
    return _by_entry(_linear_models().lasso_path(x, y, eps=0.01, alphas=200, max_iter=5000)[1])


def stepwise(genotypes: np.ndarray, trait: np.ndarray, steps: int = 60) -> pd.DataFrame:
    """Forward selection: each step takes the SNP most correlated with the residual, and refits."""
    x, y = _standardised(genotypes), trait - trait.mean()
    steps = min(steps, x.shape[1], len(x) - 2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Orthogonal matching")  # it stops at a duplicate SNP
        path = _linear_models().orthogonal_mp(x, y, n_nonzero_coefs=steps, return_path=True)
    return _by_entry(path)


def lasso_predictions(genotypes: np.ndarray, trait: np.ndarray, new: np.ndarray) -> np.ndarray:
    """With the penalty chosen by five-fold cross-validation."""
    x = _standardised(np.vstack([genotypes, new]))
    model = _linear_models().LassoCV(eps=0.05, alphas=30, max_iter=5000).fit(x[: len(trait)], trait)
    return model.predict(x[len(trait) :])
