"""The command line: a thin layer over the Python functions of the same names."""

import sys

from pathprior.cli.commands import app
from pathprior.cli.screen import printable
from pathprior.errors import InputError


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, result_action="return_none")
    except InputError as error:
        sys.exit(printable(f"Error: {error}"))
    except KeyboardInterrupt:
        sys.exit(130)
