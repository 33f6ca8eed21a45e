"""Matching gene names from one file to the genes of another."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def name_key(names: pd.Series) -> pd.Series:
    """Upper case, without an Ensembl version or KEGG's prefix. `AL627309.1` keeps its suffix."""
    upper = names.astype(str).str.strip().str.upper().str.removeprefix("HSA:")
    return upper.str.replace(r"^(ENS[A-Z]*G\d+)\.\d+(_\d+)?$", r"\1", regex=True)


class GeneIndex:
    """Finds a gene's row by its id, or else by its symbol where only one gene has that."""

    def __init__(self, genes: pd.DataFrame) -> None:
        self.genes = genes
        rows = np.arange(len(genes))
        lookups = [pd.Series(rows, name_key(genes[column])) for column in ("gene", "symbol")]
        merged = pd.concat([lookup[~lookup.index.duplicated(keep=False)] for lookup in lookups])
        self._rows = merged[~merged.index.duplicated()]

    def find(self, names: pd.Series) -> NDArray[np.intp]:
        """The row of each name, or -1."""
        codes, unique = pd.factorize(names)
        rows = self._rows.reindex(name_key(pd.Series(unique)), fill_value=-1).to_numpy()
        return np.append(rows, -1)[codes]
