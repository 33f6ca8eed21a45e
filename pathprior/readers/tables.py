"""Delimited text as people save it, or a DataFrame, behind one interface.

A reader names its columns by role, each with the headings it is known under. Headings are
compared in lower case, without punctuation, and may be regular expressions.
"""

import contextlib
import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pathprior.errors import InputError, examples
from pathprior.ledger import Ledger
from pathprior.readers.files import PathLike, existing_file, open_bytes, open_text

type Source = PathLike | pd.DataFrame
type Roles = Mapping[str, str]  # role: its headings, separated by spaces, the preferred first
# A format's name, the headings that give it away, and the roles that it reads differently.
type Formats = tuple[tuple[str, str, Roles], ...]

NO_HEADER: Roles = {"": "(?!)"}  # matches no heading
SEPARATORS = ("\t", ",", ";", "|", " ")
MISSING = ["", "NA", "#NA", "N/A", "#N/A", "NaN", "nan", "-nan", "NAN", "na", "n/a", "NULL", "null"]
MISSING += [".", "None", "<NA>"]
CHUNK_ROWS = 400_000
SAMPLE_LINES = 200
LONGEST_LINE = 4_000_000


def heading_key(heading: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(heading).lower())


@dataclass
class Table:
    name: str
    headings: list[str]
    has_header: bool
    sample: pd.DataFrame  # the first rows, with columns numbered
    source: Path | pd.DataFrame
    separator: str = "\t"
    skip: int = 0

    def find(self, roles: Roles, named: Mapping[str, str] | None = None) -> dict[str, int]:
        """The column of each role that is present. `named` gives headings chosen by the user."""
        keys = [heading_key(heading) for heading in self.headings]
        found: dict[str, int] = {}
        for role, heading in (named or {}).items():
            if role not in roles:
                raise InputError(f"--columns has no role {role!r}. It has: {examples(roles, 99)}.")
            if heading_key(heading) not in keys:
                raise self.lacks(f"a column {heading!r}")
            exact = heading in self.headings
            found[role] = (
                self.headings.index(heading) if exact else keys.index(heading_key(heading))
            )
        for role, patterns in roles.items():
            for pattern in patterns.split():
                free = [i for i, key in enumerate(keys) if i not in found.values()
                        and re.fullmatch(pattern, key)]  # fmt: skip
                if free and role not in found:
                    found[role] = self._unambiguous(free)
        return found

    def recognise(
        self, roles: Roles, formats: Formats, named: Mapping[str, str] | None
    ) -> tuple[str, dict[str, int]]:
        """The format's name, and the column of each role."""
        keys = set(map(heading_key, self.headings))
        name, changes = next(
            ((name, changes) for name, signs, changes in formats if keys >= set(signs.split())),
            ("general", {}),
        )
        return name, self.find({**roles, **changes}, named)

    def _unambiguous(self, columns: list[int]) -> int:
        first, heading = columns[0], self.headings[columns[0]]
        twins = [column for column in columns[1:] if self.headings[column] == heading]
        if any(not self.sample[column].equals(self.sample[first]) for column in twins):
            raise InputError(f"{self.name} has two different columns {heading!r}. Rename one.")
        return first

    def lacks(self, what: str, remedy: str = "") -> InputError:
        found = examples(self.headings if self.has_header else self.sample.iloc[0], 40)
        start = "Its columns are" if self.has_header else "It starts with"
        return InputError(f"{self.name} lacks {what}. {start}: {found}. {remedy}".strip())

    def chunks(
        self, columns: Mapping[str, int], dtypes: Mapping[str, Any] | None = None
    ) -> Iterator[pd.DataFrame]:
        """The rows under their roles' names, without blank rows or repeats of the header."""
        for raw in self._raw_chunks(columns, dtypes or {}):
            chunk = pd.DataFrame({role: raw[i] for role, i in columns.items()}, copy=False)
            unwanted = chunk.isna().all(axis=1)
            if self.has_header and not any(map(pd.api.types.is_numeric_dtype, chunk.dtypes)):
                unwanted |= (chunk == [self.headings[i] for i in columns.values()]).all(axis=1)
            yield chunk[~unwanted] if unwanted.any() else chunk

    def _raw_chunks(
        self, columns: Mapping[str, int], dtypes: Mapping[str, Any]
    ) -> Iterator[pd.DataFrame]:
        if isinstance(self.source, pd.DataFrame):
            for start in range(0, max(len(self.source), 1), CHUNK_ROWS):
                yield self.source.iloc[start : start + CHUNK_ROWS]
            return
        with open_bytes(self.source, threaded=True) as file:
            try:
                yield from pd.read_csv(
                    file,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    skiprows=self.skip,
                    header=None,
                    names=range(len(self.headings)),
                    index_col=False,
                    usecols=sorted(set(columns.values())),
                    dtype={columns[role]: kind for role, kind in dtypes.items() if role in columns},
                    na_values=MISSING,
                    keep_default_na=False,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=CHUNK_ROWS,
                )
            except pd.errors.ParserError as error:
                raise InputError(f"{self.name} is not a regular table: {error}") from None

    def read(self, columns: Mapping[str, int], most_rows: int = 5_000_000) -> pd.DataFrame:
        """All rows. Columns of a file come as text; `numbers` converts them."""
        chunks = []
        for chunk in self.chunks(columns, dict.fromkeys(columns, str)):
            chunks.append(chunk)
            if sum(map(len, chunks)) > most_rows:
                raise InputError(f"{self.name} has over {most_rows:,} rows, which is the limit.")
        return pd.concat(chunks, ignore_index=True)

    def numbers(self, values: pd.Series, whole: bool = False) -> np.ndarray:
        """Floats, NaN where missing. Decimal commas are read, or grouped digits if `whole`."""
        numbers = values
        if not pd.api.types.is_numeric_dtype(values):
            with contextlib.suppress(ValueError, TypeError):  # most text is plain, and casts fast
                numbers = values.astype("float64[pyarrow]").astype(float)
        if not pd.api.types.is_numeric_dtype(numbers):
            written = text(values).str.replace("\N{MINUS SIGN}", "-")
            written = written.mask(written.isin([*MISSING, "-"]))
            if whole:
                grouped = written.str.fullmatch(r"\d{1,3}([,.'\s\xa0]\d{3})+")
                written = written.mask(grouped, written[grouped].str.replace(r"\D", "", regex=True))
            else:
                commas = written.str.contains(",")
                thousands = written.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
                if thousands.equals(commas) and written.str.fullmatch(r"-?\d{2,3}").any():
                    cause = "may have a decimal comma or a thousands comma"
                    self.refuse(
                        values, thousands, cause, "Write numbers with decimal points alone."
                    )
            if whole or not written.str.contains(".", regex=False).any():
                written = written.str.replace(",", ".")
            numbers = pd.to_numeric(written, errors="coerce")
            self.refuse(values, numbers.isna() & written.notna(), "is not a number")
        result = numbers.to_numpy(float, na_value=np.nan)
        if whole:
            self.refuse(values, result > np.floor(result), "is not a whole number")
        return result

    def refuse(self, values: pd.Series, bad: Any, cause: str, remedy: str = "") -> None:
        """Stop at the first value where `bad` holds."""
        if bad.any():
            row, value = next(iter(values[np.asarray(bad)].items()))
            raise InputError(
                f"{self.name}: {str(value)[:60]!r} ({values.name}, data row {int(row) + 1:,}) "
                f"{cause}. {remedy or 'Correct it, or write NA.'}"
            )


def text(values: pd.Series) -> pd.Series:
    """Identifiers as stripped strings. Whole numbers that were read as floats lose their '.0'."""
    if pd.api.types.is_float_dtype(values) and (values.dropna() % 1 == 0).all():
        values = values.astype("Int64")
    stripped = values.astype(str).str.strip()
    return stripped.mask(stripped == "")


def open_table(
    source: Source, roles: Roles, ledger: Ledger, least_known: int = 2, may_be_empty: bool = False
) -> Table:
    """Find the header and the separator. The header is the line with the most known headings."""
    if isinstance(source, pd.DataFrame):
        if source.empty and not may_be_empty:
            raise InputError("The DataFrame has no rows.")
        return _from_frame(source)
    path = existing_file(source)
    ledger.add_input(path)
    lines = _first_lines(path)
    known = re.compile("|".join(" ".join(roles.values()).split()))
    score, _, number, headings = max(
        (len({key for key in map(heading_key, fields) if known.fullmatch(key)}), -order, n, fields)
        for order, (n, fields) in enumerate(
            (n, _split(line, separator)) for n, line in lines[:50] for separator in SEPARATORS
        )
    )
    has_header = score >= least_known
    body = [(n, line) for n, line in lines if line[0] != "#" and (n > number or not has_header)]
    if not body and has_header and may_be_empty:
        return _from_frame(pd.DataFrame(columns=headings))
    if not body:
        raise InputError(f"{path} has no rows of data. Check that it was written in full.")
    separator, width = _separator([line for _, line in body], len(headings) if has_header else None)
    rows = [(n, _split(line, separator)) for n, line in body]
    if not has_header:
        if not any(row[-1] for _, row in rows if len(row) == width):  # a trailing separator
            width = max(_filled(row) for _, row in rows)
        headings = [f"column {i + 1}" for i in range(width)]
        rows = rows[next(i for i, (_, row) in enumerate(rows) if _filled(row) >= min(width, 2)) :]
    elif width == len(headings) + 1 and any(row[-1] for _, row in rows):
        if any(len(row) == len(headings) for _, row in rows):
            width -= 1
        else:
            headings = ["", *headings]  # R writes no heading over its row names
    _check_widths(path, rows, headings, separator)
    sample = pd.DataFrame([row[: len(headings)] for _, row in rows]).reindex(
        columns=range(len(headings))
    )
    return Table(str(path), headings, has_header, sample, path, separator, rows[0][0])


def _from_frame(frame: pd.DataFrame) -> Table:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[n or "" for n in frame.index.names], allow_duplicates=True)
    numbered = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    headings = [str(heading) for heading in frame.columns]
    has_header = not pd.api.types.is_integer_dtype(frame.columns)
    return Table("The DataFrame", headings, has_header, numbered.head(SAMPLE_LINES), numbered)


def _first_lines(path: Path) -> list[tuple[int, str]]:
    """Numbered lines that hold something, after any '##' preamble."""
    with open_text(path) as file:
        numbered = enumerate(iter(lambda: file.readline(LONGEST_LINE), ""))
        filled = ((n, line.rstrip("\n")) for n, line in numbered if line.strip('\t\n ,;"'))
        lines = []
        for number, line in islice((x for x in filled if x[1][:2] != "##"), SAMPLE_LINES):
            if len(line) >= LONGEST_LINE or "\0" in line:
                raise InputError(f"{path} is not a table in UTF-8 text (see line {number + 1}).")
            lines.append((number, line))
            if sum(len(line) for _, line in lines) > LONGEST_LINE and len(lines) > 5:
                break
    if not lines:
        raise InputError(f"{path} is empty. Check that it was written in full.")
    return lines


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    elif separator not in line:
        return [line.strip()]
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a field too long to be one
        return [line]
    return [field.strip() for field in fields]


def _filled(fields: Sequence[str]) -> int:
    return max((i + 1 for i, field in enumerate(fields) if field), default=0)


def _separator(lines: list[str], expected: int | None) -> tuple[str, int]:
    """The separator that splits the rows most evenly, into as many fields as the header has."""

    def merit(separator: str) -> tuple[tuple[bool, bool, float], int]:
        width, count = Counter(len(_split(line, separator)) for line in lines).most_common(1)[0]
        fits = expected is None or width - expected in (0, 1)
        return (width > 1, fits, min(count / len(lines), 0.8)), width

    # Semicolons come before commas, which beside them are decimal marks.
    best = max(("\t", ";", " ", ",", "|"), key=lambda separator: merit(separator)[0])
    if best == " " and all(_split(line, " ")[0].endswith(",") for line in lines[-5:]):
        best = ","
    return best, merit(best)[1]


def _check_widths(
    path: Path, rows: list[tuple[int, list[str]]], headings: list[str], separator: str
) -> None:
    for number, row in rows:
        # With spaces between fields, a short row may lack any one of them.
        shifted = separator == " " and 1 < len(row) < len(headings)
        if shifted or _filled(row) > len(headings):
            raise InputError(
                f"{path}: line {number + 1} has {len(row)} fields, where {len(headings)} are "
                "expected. Separate fields with tabs, and write NA for a missing value."
            )
