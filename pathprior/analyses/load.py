"""Opening saved results."""

from pathprior.analyses.scan_result import ScanResult
from pathprior.readers.files import PathLike
from pathprior.results import folder
from pathprior.results.result import Result

KINDS: dict[str, type[Result]] = {"scan": ScanResult}


def load(directory: PathLike) -> Result:
    """Read back a result that a command or `save` wrote."""
    contents = folder.read(directory)
    return KINDS[contents.run["command"]](contents)
