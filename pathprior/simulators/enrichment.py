"""The simulation of Hukku and others (2020), and a variant in which sets move one way."""

import numpy as np
import pandas as pd
from scipy.special import expit


def annotated_genes(
    rng: np.random.Generator,
    log_odds: float,
    share: float = 0.1,
    n_genes: int = 10_000,
    weak: bool = False,
) -> pd.DataFrame:
    """`gene`, `z`, `annotated` and the truth, `associated`.

    The paper draws associated z from t₁₀, which is all but undetectable; its sample data fit
    4.5·t₁₀, as here. With `weak`, they are N(0, 1 + 1.5²).
    """
    annotated = np.arange(n_genes) < share * n_genes
    associated = rng.random(n_genes) < expit(-1.0 + log_odds * annotated)
    signal = (
        rng.normal(0, np.hypot(1.0, 1.5), n_genes) if weak else 4.5 * rng.standard_t(10, n_genes)
    )
    z = np.where(associated, signal, rng.standard_normal(n_genes))
    names = np.char.add("g", np.arange(n_genes).astype(str))
    return pd.DataFrame({"gene": names, "z": z, "annotated": annotated, "associated": associated})


def shifted_sets(
    rng: np.random.Generator,
    n_genes: int = 20_000,
    n_sets: int = 1000,
    planted: int = 50,
    shift: float = 2.0,
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Random sets of 15 to 300 genes. In the planted ones, 30% of the genes move by `shift`.

    A tenth of all genes have effects of their own, of either sign.
    """
    names = np.char.add("g", np.arange(n_genes).astype(str))
    z = rng.standard_normal(n_genes) + (rng.random(n_genes) < 0.1) * rng.normal(0, 2.0, n_genes)
    sets = {}
    for index in range(n_sets):
        size = int(np.exp(rng.uniform(np.log(15), np.log(300))))
        members = rng.choice(n_genes, size, replace=False)
        sets[f"{'planted' if index < planted else 'set'}_{index}"] = names[members].tolist()
        if index < planted:
            z[members[: round(0.3 * size)]] += shift * (-1) ** index
    return pd.DataFrame({"gene": names, "z": z}), sets
