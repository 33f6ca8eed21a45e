"""Bayesian pathway analysis for genetics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathprior.analyses.bagse import bagse
    from pathprior.analyses.compare import CompareResult, compare
    from pathprior.analyses.demo import demo
    from pathprior.analyses.enrich import enrich
    from pathprior.analyses.enrich_result import EnrichResult
    from pathprior.analyses.load import load
    from pathprior.analyses.scan import scan
    from pathprior.analyses.scan_many import TraitsResult
    from pathprior.analyses.scan_result import ScanResult
    from pathprior.analyses.scan_table import scan_table
    from pathprior.analyses.select import select
    from pathprior.analyses.select_result import SelectResult, predict
    from pathprior.analyses.simulate import simulate
    from pathprior.downloads.catalogue import fetch
    from pathprior.errors import InputError
    from pathprior.readers.sumstats import read_sumstats

__all__ = [
    "CompareResult",
    "EnrichResult",
    "InputError",
    "ScanResult",
    "SelectResult",
    "TraitsResult",
    "bagse",
    "compare",
    "demo",
    "enrich",
    "fetch",
    "load",
    "predict",
    "read_sumstats",
    "scan",
    "scan_table",
    "select",
    "simulate",
]

# Imported on first use, so that `pathprior --help` does not wait for JAX or pandas.
_HOMES = {
    "InputError": "errors",
    "ScanResult": "analyses.scan_result",
    "EnrichResult": "analyses.enrich_result",
    "bagse": "analyses.bagse",
    "demo": "analyses.demo",
    "enrich": "analyses.enrich",
    "fetch": "downloads.catalogue",
    "load": "analyses.load",
    "read_sumstats": "readers.sumstats",
    "scan": "analyses.scan",
    "scan_table": "analyses.scan_table",
    "TraitsResult": "analyses.scan_many",
    "compare": "analyses.compare",
    "CompareResult": "analyses.compare",
    "simulate": "analyses.simulate",
    "select": "analyses.select",
    "SelectResult": "analyses.select_result",
    "predict": "analyses.select_result",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("pathprior")
    if name not in _HOMES:
        raise AttributeError(f"module 'pathprior' has no attribute {name!r}")
    return getattr(import_module(f"pathprior.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
