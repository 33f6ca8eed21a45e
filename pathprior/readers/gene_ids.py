"""Matching gene names from one file to the genes of another."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathprior.errors import InputError, examples
from pathprior.readers.gene_links import GeneLinks, name_key, unambiguous

ID_COLUMNS = ("gene", "symbol", "entrez", "ensembl")
# What a spreadsheet's dates may have been. `1-Mar` was MARCH1 or MARC1, and so stays unmatched.
MONTHS = {
    "SEP": ("SEPT", "SEPTIN", "SEP"),
    "MAR": ("MARCH", "MARCHF", "MARC", "MTARC"),
    "DEC": ("DEC", "DELEC"),
}


def _kinds(keys: pd.Series) -> set[str]:
    """The kinds of id that make up a fair share of these names."""
    sample = keys.dropna().iloc[:: max(1, len(keys) // 500)]
    ensembl, entrez = sample.str.match(r"ENS[A-Z]*G\d"), sample.str.isdecimal()
    shares = {"ensembl": ensembl, "entrez": entrez, "symbol": ~(ensembl | entrez)}
    return {kind for kind, flags in shares.items() if flags.mean() > 0.2}


class GeneIndex:
    """Finds a gene's row by its id or symbol, and failing that through a table of links.

    `links(needed)` gives that table or None. It is needed when the kinds of id differ.
    """

    def __init__(
        self,
        genes: pd.DataFrame,
        links: Callable[[bool], GeneLinks | None] = lambda needed: None,
    ) -> None:
        self.genes, self._links = genes, links
        self._keys = [name_key(genes[column]) for column in ID_COLUMNS if column in genes]
        self._rows = unambiguous([pd.Series(np.arange(len(genes)), keys) for keys in self._keys])
        self._table: GeneLinks | None = None
        self.linked = 0  # names found only through the links

    @cached_property
    def _own_kinds(self) -> set[str]:
        return set().union(*map(_kinds, self._keys))

    def symbols(self) -> pd.Series:
        """The genes' symbols, filled in from any links that were used where they had only ids."""
        symbols, table = self.genes["symbol"], self._table or self._links(False)
        if table is None or "symbol" in self._own_kinds:
            return symbols
        numbers = table.numbers.reindex(self._keys[0], fill_value=-1)
        return table.symbols.reindex(numbers.to_numpy()).set_axis(symbols.index).fillna(symbols)

    def find(self, names: pd.Series) -> NDArray[np.intp]:
        """The row of each name, or -1. `A|B` gives two names of one gene, to be tried in turn."""
        codes, unique = pd.factorize(names)
        keys = pd.Series(unique).astype(str)
        if keys.str.contains("|", regex=False).any():
            keys = pd.concat([keys, keys.str.split("|").explode()])
        keys = name_key(keys)
        dates = keys.str.fullmatch(r"\d\d?[-. /](SEP|MAR|DEC)[A-Z]*|(SEP|MAR|DEC)[-. /]\d\d?")
        undated = [
            (row, stem + str(int("".join(filter(str.isdecimal, key)))))
            for row, key in keys[dates].items()
            for month, stems in MONTHS.items() if month in key for stem in stems
        ]  # fmt: skip
        rows = np.full(len(unique) + 1, -1)
        direct = self._look_up(keys, _kinds(keys))
        rows[direct.index[::-1]] = direct.to_numpy()[::-1]
        if undated:
            guesses = self._look_up(pd.DataFrame(undated).set_index(0)[1], set())
            guesses = guesses[guesses.groupby(level=0).transform("nunique") == 1]
            rows[guesses.index] = guesses.to_numpy()
        return rows[codes]

    def _linking(self, needed: bool, keys: pd.Series) -> GeneLinks | None:
        try:
            return self._links(needed)
        except InputError as error:
            if not needed:
                raise
            raise InputError(
                f"Genes are named in two ways ({examples(keys)}; {examples(self.genes['gene'])}), "
                f"and need a table that links them. {error}"
            ) from None

    def _look_up(self, keys: pd.Series, kinds: set[str]) -> pd.Series:
        """The rows of the keys that are found, under the keys' own index."""
        rows = self._rows.reindex(keys, fill_value=-1).to_numpy(copy=True)
        missing = rows < 0
        unmatched = pd.Series(missing, keys.index).groupby(level=0).all()  # under all its names
        foreign = bool(missing.any() and unmatched.mean() > 0.5 and kinds - self._own_kinds)
        if missing.any() and (table := self._linking(foreign, keys)) is not None:
            self._table, links = table, table.numbers
            numbers = [links.reindex(own, fill_value=-1).to_numpy() for own in self._keys]
            row_of = np.full(links.max() + 2, -1)
            for own in reversed(numbers):  # the first id of the first gene wins
                row_of[own[::-1]] = np.arange(own.size)[::-1]
            row_of[-1] = -1
            rows[missing] = row_of[links.reindex(keys[missing], fill_value=-1).to_numpy()]
            self.linked += int((rows[missing] >= 0).sum())
        return pd.Series(rows, keys.index)[rows >= 0]
