"""A whole scan on simulated data, with no download."""

from pathlib import Path

from pathprior.analyses.scan import scan
from pathprior.analyses.scan_result import ScanResult
from pathprior.readers.files import PathLike
from pathprior.results.folder import staged
from pathprior.simulators.genome import simulate_study


def demo(out: PathLike = "pathprior-demo", *, seed: int = 0, progress: bool = False) -> ScanResult:
    """Simulate a GWAS with three planted pathways, write it as ordinary files, and scan them.

    Parameters
    ----------
    out
        The folder for the results. The simulated files go in its subfolder inputs.
    seed
        The seed of the simulation.
    progress
        Show progress on standard error.
    """
    inputs = Path(out).expanduser() / "inputs"
    with staged(inputs) as scratch:
        files = {
            key: inputs / path.name for key, path in simulate_study(seed).write(scratch).items()
        }
    return scan(
        files["stats"], files["pathways"], genes=files["genes"], network=files["network"],
        progress=progress, out=out,
    )  # fmt: skip
