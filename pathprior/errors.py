"""The one error that users are meant to see."""

from collections.abc import Iterable
from importlib import import_module
from itertools import islice
from typing import Any


class InputError(ValueError):
    """A file or an option cannot be used. The message names it, the cause and the remedy."""


def examples(values: Iterable[object], most: int = 4) -> str:
    return ", ".join(str(value)[:40] for value in islice(values, most)) or "none"


def check_choice(option: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        raise InputError(f"{option} cannot be {value!r}. Choose from: {examples(allowed, 99)}.")


def check_range(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{option} is {value}. Give a value from {low:,} to {high:,}.")


def import_extra(module: str, extra: str, use: str, otherwise: str = "") -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{use} needs {module}. Install pathprior's extra '{extra}'{otherwise}."
        ) from None
