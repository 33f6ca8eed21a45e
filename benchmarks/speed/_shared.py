"""Timing, in this process and of whole commands."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Row, UnavailableError, data


class Usage(NamedTuple):
    seconds: float
    gigabytes: float


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median time, after one call to compile."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


# A child inherits its parent's peak memory, so the command starts from a small process.
_LAUNCH = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9)
sys.exit(status != 0)
"""


def command(arguments: Sequence[object], cache: Path | None = None, repeats: int = 1) -> Usage:
    """The median wall time and the peak memory of a command."""
    environment = os.environ | ({"PATHPRIOR_CACHE": str(cache)} if cache else {})
    launch = [sys.executable, "-c", _LAUNCH, *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(launch, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        runs.append(Usage(*map(float, done.stdout.split())))
    return Usage(statistics.median(run.seconds for run in runs), max(r.gigabytes for r in runs))


def cold_and_warm(arguments: Sequence[object], repeats: int = 3) -> tuple[Usage, Usage]:
    """A pathprior command with an empty cache, then with the cache that this left."""
    with tempfile.TemporaryDirectory() as cache:
        line = [sys.executable, "-m", "pathprior", *arguments]
        return command(line, Path(cache)), command(line, Path(cache), repeats)


def kegg_options() -> list[object]:
    return ["--genes", data("genes/NCBI37.3.gene.loc"), "--pathways", data("pathways/kegg_kgml")]


def file_options(files: dict[str, Path], *names: str) -> list[object]:
    return [word for name in names for word in (f"--{name}", files[name])]


def program(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise UnavailableError(f"{name} is not installed")
    return path


def r_numbers(package: str, script: str) -> list[float]:
    """Run R with a package loaded, and return the numbers on the last line that it prints."""
    rscript = program("Rscript")
    if subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode:
        raise UnavailableError(f"the R package {package} is not installed")
    source = f"suppressMessages(library({package}))\n{script}"
    done = subprocess.run([rscript, "-"], input=source, capture_output=True, text=True, check=True)
    return [float(word) for word in done.stdout.splitlines()[-1].split()]


def speed_up(what: str, ours: float, theirs: float, target: float | None = None) -> Row:
    measured = f"{theirs / ours:.3g}× ({duration(ours)} against {duration(theirs)})"
    if target is None:
        return Row(what, measured)
    return Row(what, measured, f"{target:g}×", theirs / ours >= target)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def memory(what: str, gigabytes: float, limit: float) -> Row:
    return Row(
        f"{what}: peak memory", f"{gigabytes:.2f} GB", f"under {limit:g} GB", gigabytes < limit
    )
