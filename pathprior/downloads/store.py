"""Downloading one file into the cache, whole or not at all."""

import json
import logging
import os
import tarfile
import zipfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

import pooch
import requests

from pathprior.errors import InputError
from pathprior.inference.cache import cache_directory
from pathprior.ledger import checksum

TIMEOUT = 60


class DownloadError(Exception):
    def __init__(self, url: str, cause: object, status: int | None = None) -> None:
        super().__init__(f"{url}: {cause}")
        self.status = status


def folder_of(name: str) -> Path:
    return cache_directory() / "references" / name


def address(url: str) -> str:
    """With PATHPRIOR_MIRROR set, https://host/path is looked for at MIRROR/host/path."""
    mirror = os.environ.get("PATHPRIOR_MIRROR")
    return f"{mirror.rstrip('/')}/{url.removeprefix('https://')}" if mirror else url


def download(url: str, path: Path, check: Callable[[Path], object]) -> Path:
    """Fetch `url` to `path` unless it is there. `check` raises if the content cannot be used."""
    if path.exists():
        return path
    pooch.get_logger().setLevel(logging.ERROR)
    partial = path.parent / f".{os.getpid()}-{path.name}"
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=2**20)
        pooch.retrieve(address(url), None, partial.name, path.parent, downloader=downloader)
        if partial.stat().st_size == 0:
            raise DownloadError(url, "the reply was empty")
        check(partial)
        return partial.replace(path)
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else None
        raise DownloadError(url, f"the server answered {status}", status) from None
    except requests.RequestException as error:
        cut_short = isinstance(error, requests.exceptions.ChunkedEncodingError)
        raise DownloadError(url, "the reply was cut short" if cut_short else "no answer") from None
    except (InputError, OSError, EOFError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise DownloadError(url, f"the reply cannot be used ({error})") from None
    finally:
        partial.unlink(missing_ok=True)


def write_receipt(name: str, result: Path, release: str, sources: dict[str, Path]) -> None:
    """The receipt is written last, so a reference that has one is complete."""
    receipt = {
        "path": str(result.relative_to(folder_of(name))),
        "release": release or f"as of {date.today()}",
        "sha256": {url: checksum(path) for url, path in sources.items()},
    }
    partial = folder_of(name) / f".{os.getpid()}-receipt.json"
    partial.write_text(json.dumps(receipt, indent=1), encoding="utf-8")
    partial.replace(folder_of(name) / "receipt.json")


def read_receipt(name: str) -> dict | None:
    path = folder_of(name) / "receipt.json"
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None
