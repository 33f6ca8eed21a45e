"""Opening saved results."""

from pathlib import Path

from pathprior.analyses.bagse import BagseResult
from pathprior.analyses.compare import CompareResult
from pathprior.analyses.enrich_result import EnrichResult
from pathprior.analyses.scan_many import TraitsResult
from pathprior.analyses.scan_result import ScanResult
from pathprior.analyses.select_result import SelectResult
from pathprior.readers.files import PathLike
from pathprior.results import folder
from pathprior.results.result import Result

KINDS: dict[str, type[Result]] = {
    "scan": ScanResult,
    "enrich": EnrichResult,
    "bagse": BagseResult,
    "select": SelectResult,
    "scan-traits": TraitsResult,
    "compare": CompareResult,
}


def load(directory: PathLike) -> Result:
    """Read back a result that a command or `save` wrote."""
    contents = folder.read(directory)
    result = KINDS[contents.run["command"]](contents)
    if isinstance(result, TraitsResult):
        result.find_parts(Path(directory).expanduser())
    return result
