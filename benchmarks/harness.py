"""What the speed and verification suites share: rows of results, and their command."""

import importlib
import os
import pkgutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    met: bool | None = None  # None where there is no target, or it could not be measured


class UnavailableError(Exception):
    """A peer or a data set is not on this machine."""


def data(path: str) -> Path:
    """A file of the public test data; docs/development.md lists them."""
    root = os.environ.get("PATHPRIOR_TEST_DATA")
    if not root:
        raise UnavailableError("PATHPRIOR_TEST_DATA is not set")
    return Path(root) / path


def _rows(package: str, name: str) -> Iterator[Row]:
    try:
        yield from importlib.import_module(f"{package}.{name}").run()
    except UnavailableError as reason:
        yield Row(name, f"not measured: {reason}")


def main(package: str) -> None:
    """Run the studies named on the command line, or all, and fail if any target is missed."""
    folder = importlib.import_module(package).__path__
    known = [module.name for module in pkgutil.iter_modules(folder) if module.name[0] != "_"]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    missed = 0
    for name in sys.argv[1:] or known:
        start = time.perf_counter()
        print(f"\n### {name}\n\n| What | Measured | Target | |\n|---|---|---|---|")
        for row in _rows(package, name):
            verdict = "" if row.met is None else "met" if row.met else "**missed**"
            print(f"| {row.what} | {row.measured} | {row.target} | {verdict} |", flush=True)
            missed += row.met is not None and not row.met
        print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)
    sys.exit(f"{missed} targets were missed." if missed else 0)
