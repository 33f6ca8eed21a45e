"""Opening users' files, compressed or not."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from isal.igzip_lib import IsalError
from xopen import xopen

from pathprior.errors import InputError

type PathLike = str | os.PathLike[str]

COMPRESSED = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip")
_DAMAGED: tuple = (OSError, EOFError, IsalError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def plain_name(path: Path) -> Path:
    """The file's name without its compression suffix."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)


def existing_file(source: PathLike) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        cause = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give the path of a file.")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path} is a spreadsheet. Save the sheet as CSV UTF-8, and give that.")
    return path


@contextmanager
def open_bytes(path: Path, threaded: bool = False) -> Iterator[IO[bytes]]:
    """Failures while the file is being read become an `InputError` too."""
    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive)) as member:
                yield member
        else:
            with xopen(path, "rb", threads=int(threaded)) as file:
                yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8, and try again.") from None
    except _DAMAGED as error:
        raise InputError(
            f"{path} cannot be read ({error}). If it is damaged or cut short, get it again."
        ) from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    with open_bytes(path) as file:
        yield io.TextIOWrapper(file, encoding="utf-8-sig")


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if len(names) != 1:
        raise InputError(f"{archive.filename} holds {len(names)} files. Unpack the one you need.")
    return names[0]
