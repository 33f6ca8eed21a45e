"""Bayesian pathway analysis for genetics."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathprior.analyses.demo import demo
    from pathprior.analyses.load import load
    from pathprior.analyses.scan import scan
    from pathprior.analyses.scan_result import ScanResult
    from pathprior.errors import InputError
    from pathprior.readers.sumstats import read_sumstats

__all__ = ["InputError", "ScanResult", "demo", "load", "read_sumstats", "scan"]

# Imported on first use, so that `pathprior --help` does not wait for JAX or pandas.
_HOMES = {
    "InputError": "errors",
    "ScanResult": "analyses.scan_result",
    "demo": "analyses.demo",
    "load": "analyses.load",
    "read_sumstats": "readers.sumstats",
    "scan": "analyses.scan",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("pathprior")
    if name not in _HOMES:
        raise AttributeError(f"module 'pathprior' has no attribute {name!r}")
    return getattr(import_module(f"pathprior.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
