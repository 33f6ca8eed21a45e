"""Result folders: tables as TSV, the record as `run.json`, draws as NetCDF, arrays as NPZ."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pathprior.errors import InputError
from pathprior.readers.files import PathLike

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
SCRATCH = ".writing-"
# A spreadsheet would run text that starts like this, so it is saved behind an apostrophe.
FORMULA = r"^('*[=+\-@\t\r])"


@dataclass
class Contents:
    run: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    posterior: "xr.DataTree | None" = None
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def check_writable(directory: PathLike) -> None:
    """Fail before the work, not after it."""
    path = Path(directory).expanduser().absolute()
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Results cannot go in {directory}: {nearest} is not a writable folder.")


@contextmanager
def staged(directory: Path) -> Iterator[Path]:
    """A scratch folder whose files reach `directory` only once all of them are written.

    A new folder appears whole, by one rename. In an old one the record is replaced last.
    """
    try:
        fresh = not directory.exists()
        directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            "", SCRATCH, directory.parent if fresh else directory
        ) as top:
            (scratch := Path(top) / "files").mkdir()
            yield scratch
            if not directory.exists():
                scratch.rename(directory)
                return
            files = sorted(scratch.iterdir(), key=lambda file: file.name == "run.json")
            if blocked := [file.name for file in files if (directory / file.name).is_dir()]:
                raise IsADirectoryError(f"{blocked[0]} is a folder")
            for file in files:
                file.replace(directory / file.name)
    except OSError as error:
        raise InputError(f"Results cannot be written in {directory} ({error}).") from None


def inert(values: pd.Series) -> pd.Series:
    return values.astype(str).str.replace(FORMULA, r"'\1", regex=True).fillna("")


def write_table(table: pd.DataFrame, path: Path) -> None:
    table = table.copy()
    for name in table.select_dtypes(["str", "object", "category"]):
        table[name] = inert(table[name])
    table.to_csv(path, sep="\t", index=False, na_rep="NA", lineterminator="\n")


def write(contents: Contents, directory: PathLike, report: str) -> Path:
    directory = Path(directory).expanduser()
    earlier = _saved_files(directory)
    with staged(directory) as scratch:
        for name, table in contents.tables.items():
            write_table(table, scratch / f"{name}.tsv")
        if contents.posterior is not None:
            contents.posterior.to_netcdf(scratch / "posterior.nc", engine="h5netcdf")
        if contents.arrays:
            np.savez(scratch / "model.npz", allow_pickle=False, **contents.arrays)
        (scratch / "report.html").write_text(report, encoding="utf-8")
        files = sorted(file.name for file in scratch.iterdir())
        types = {
            name: table.dtypes.astype(str).to_dict() for name, table in contents.tables.items()
        }
        run = {"format_version": FORMAT_VERSION, **contents.run, "files": files, "tables": types}
        (scratch / "run.json").write_text(json.dumps(run, indent=1) + "\n", encoding="utf-8")
    for stale in set(earlier) - set(files):  # they would be mistaken for this run's
        (directory / Path(stale).name).unlink(missing_ok=True)
    return directory


def _saved_files(directory: Path) -> list[str]:
    try:
        return read_record(directory)["files"]
    except InputError:
        return []


def read_record(directory: Path) -> dict[str, Any]:
    try:
        run = json.loads((directory / "run.json").read_text(encoding="utf-8"))
        newer = run["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{directory} holds no pathprior result: it needs a run.json.") from None
    if newer:
        raise InputError(f"{directory} was saved by a newer pathprior. Upgrade to open it.")
    return run


def read(directory: PathLike) -> Contents:
    directory = Path(directory).expanduser()
    run = read_record(directory)
    del run["format_version"]
    try:
        files, types = run.pop("files"), run.pop("tables")
        tables = {name: _read_table(directory / f"{name}.tsv", types[name]) for name in types}
        contents = Contents(run, tables)
        if "model.npz" in files:
            with np.load(directory / "model.npz") as arrays:
                contents.arrays = dict(arrays)
        if "posterior.nc" in files:
            import xarray as xr

            contents.posterior = xr.load_datatree(directory / "posterior.nc", engine="h5netcdf")
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"The result in {directory} is damaged ({error}). Run it again.") from None
    return contents


def _read_table(path: Path, types: dict[str, str]) -> pd.DataFrame:
    missing = {name: [""] if kind == "str" else ["NA"] for name, kind in types.items()}
    table = pd.read_csv(
        path, sep="\t", dtype=types, na_values=missing, keep_default_na=False,
    )  # fmt: skip
    for name in table.select_dtypes("str"):
        table[name] = table[name].str.replace("^'" + FORMULA[1:], r"\1", regex=True)
    return table
