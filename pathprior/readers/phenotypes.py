"""A table of people: their trait and covariates, matched to the genotypes."""

import re

import numpy as np
import pandas as pd

from pathprior.errors import InputError, examples
from pathprior.ledger import Ledger
from pathprior.readers.tables import MISSING, Source, Table, heading_key, open_table, text

ID_ROLES = {
    "IID": "iid id eid sample(id)? subject(id)? individual(id)? participant(id)?",
    "FID": "fid famid family(id)?",
}
CASES = "case|cases|yes|y|true|t|affected|disease|diseased|patient|positive"
CONTROLS = "control|controls|ctrl|no|n|false|f|unaffected|healthy|normal|negative"
MOST_LEVELS = 100


class People:
    """Chosen columns of the table, with a row for each genotyped person."""

    def __init__(
        self, source: Source, names: list[str], people: pd.DataFrame, ledger: Ledger
    ) -> None:
        known = ID_ROLES | {"": " ".join(filter(None, map(heading_key, names)))}
        self.table = table = open_table(source, known, ledger, least_known=1)
        ids = table.find(ID_ROLES)
        if not ids:
            raise table.lacks("a column IID", "It needs a header, with the ids of the genotypes.")
        columns = {name: table.find({"": ""}, {"": name})[""] for name in names}
        rows = table.read({**columns, **ids}).drop_duplicates().reset_index(drop=True)
        places = _match(table, rows[list(ids)].apply(text), people)
        ledger.drop("people in the table with no genotypes", len(rows) - (places >= 0).sum())
        self.rows = rows.reindex(places)

    def _values(self, name: str) -> np.ndarray | pd.Series:
        """Numbers, or words in lower case. PLINK's -9 is missing."""
        words = text(self.rows[name]).str.lower()
        words = words.mask(words.isin([*map(str.lower, MISSING), "-9", "-9.0", "-9,0"]))
        if words.dropna().str.match(r"[-+\N{MINUS SIGN}]?[.,]?\d").mean() < 0.5:
            return words.reset_index(drop=True)
        numbers = self.table.numbers(self.rows[name].mask(words.isna()))
        self.table.refuse(self.rows[name], np.isinf(numbers), "is not finite")
        return np.where(numbers == -9, np.nan, numbers)

    def trait(self, name: str, kind: str | None) -> tuple[np.ndarray, bool]:
        """The trait, as 0 and 1 if it is binary, and whether it is."""
        values, where = self._values(name), f"{self.table.name}: {name}"
        if isinstance(values, pd.Series):
            cases, controls = values.str.fullmatch(CASES), values.str.fullmatch(CONTROLS)
            if (unknown := values.notna() & ~cases & ~controls).any():
                raise InputError(
                    f"{where} has the words {examples(values[unknown].unique())}. "
                    "Write case and control, or 1 and 0."
                )
            values = np.where(values.isna(), np.nan, cases)
        levels = set(np.unique(values[~np.isnan(values)]))
        if levels == {0, 1, 2} and kind is None:
            raise InputError(
                f"{where} has the values 0, 1 and 2. If 0 means missing, as in PLINK, add "
                "--trait binary. If it is a count, add --trait quantitative."
            )
        if levels == {0, 1, 2} and kind == "binary":
            values, levels = np.where(values == 0, np.nan, values), {1, 2}
        if len(levels) < 2:
            raise InputError(f"{where} is the same for everyone with genotypes, or is missing.")
        if kind == "binary" and len(levels) > 2:
            raise InputError(f"{where} has {len(levels)} values, and so is not binary.")
        if binary := len(levels) == 2 and kind != "quantitative":
            values = np.where(np.isnan(values), np.nan, values == max(levels))
        return values, binary

    def covariates(self, names: list[str], wanted: list[str] | None = None) -> pd.DataFrame:
        """Words become a column `name=word` for each but the first, or for each of `wanted`."""
        columns: dict[str, np.ndarray] = {}
        for name in names:
            values = self._values(name)
            if not isinstance(values, pd.Series):
                columns[name] = values
                continue
            levels = sorted(values.dropna().unique())
            if wanted is None and not 2 <= len(levels) <= MOST_LEVELS:
                raise InputError(f"The covariate {name} has {len(levels)} different words.")
            if wanted is not None:
                levels = [
                    "",
                    *(c[len(name) + 1 :] for c in wanted if re.match(re.escape(name) + "=", c)),
                ]
            for level in levels[1:]:
                columns[f"{name}={level}"] = np.where(values.isna(), np.nan, values == level)
        if wanted is not None and list(columns) != wanted:
            raise InputError(f"The covariates must be coded as in the fit: {examples(wanted, 20)}.")
        return pd.DataFrame(columns, range(len(self.rows)))


def _match(table: Table, ids: pd.DataFrame, people: pd.DataFrame) -> np.ndarray:
    """Each person's row of the table, or -1: by IID, else by both ids, else by FID alone."""
    attempts = [(["IID"], ["IID"]), (["FID", "IID"],) * 2, (["FID"], ["FID"]), (["IID"], ["FID"])]
    repeated = None
    for ours, theirs in attempts:
        if set(ours) <= set(ids) and not people.duplicated(theirs).any():
            named = ids[ours].dropna()
            wanted, known = (
                pd.MultiIndex.from_frame(people[theirs]),
                pd.MultiIndex.from_frame(named),
            )
            if known.isin(wanted).any() and not known.is_unique:
                repeated = known[known.duplicated()][0]
            elif known.is_unique and ((places := known.get_indexer(wanted)) >= 0).any():
                return np.append(named.index, -1)[places]
    if repeated is not None:
        raise InputError(f"{table.name} has different rows for {' '.join(repeated)}. Keep one.")
    raise InputError(
        f"No person of {table.name} ({examples(ids.iloc[:, 0])}) has genotypes "
        f"({examples(people['FID'] + ' ' + people['IID'])}, as FID and IID)."
    )
