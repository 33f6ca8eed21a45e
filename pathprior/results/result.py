"""What every result object can do."""

import html
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from pathprior.errors import InputError, examples
from pathprior.readers.files import PathLike
from pathprior.results import folder

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.axes import Axes


class Result:
    """Tables, posterior draws and the record of one run."""

    headline: ClassVar[tuple[str, tuple[str, ...]]]  # the table that leads, and its main columns

    def __init__(self, contents: folder.Contents) -> None:
        self.contents = contents

    @property
    def run(self) -> dict[str, Any]:
        """Options, versions, checksums, timings, warnings and dropped rows, as in `run.json`."""
        return self.contents.run

    @property
    def posterior(self) -> "xr.DataTree | None":
        """ArviZ data, where anything was sampled."""
        return self.contents.posterior

    @property
    def genes(self) -> pd.DataFrame:
        return self.contents.tables["genes"]

    def top(self, n: int = 10) -> pd.DataFrame:
        """The main columns of the best rows."""
        name, columns = self.headline
        table = self.contents.tables[name]
        if "status" in table:
            table = table[table["status"] == "tested"]
        return table.head(n).filter(columns)

    def report(self) -> str:
        """The page that `save` writes as report.html."""
        from pathprior.report.render import render  # matplotlib is slow to import

        return render(self)

    def save(self, directory: PathLike) -> Path:
        """Write the result where `pathprior.load` can read it. A failure changes nothing there."""
        return folder.write(self.contents, directory, self.report())

    def __repr__(self) -> str:
        return f"{type(self).__name__}\n{self.top().to_string(index=False)}"

    def _repr_html_(self) -> str:
        from pathprior.report.pages import page_of

        table = self.top().to_html(index=False, float_format="{:.3g}".format, na_rep="", border=0)
        return f"<p>{html.escape(' '.join(page_of(self).findings[:1]))}</p>{table}"


class SetResult(Result):
    """A result with a row for each gene set."""

    @property
    def pathways(self) -> pd.DataFrame:
        """One row for each set, best first. Sets that were not tested come last."""
        return self.contents.tables["pathways"]

    def plot_qq(self, ax: "Axes | None" = None) -> "Axes":
        """The sets' p-values against those of a null scan."""
        from pathprior.plots import charts

        return charts.plot_qq(self.pathways["p_value"].dropna().to_numpy(), ax)

    def in_order_tested(self) -> pd.DataFrame:
        """The tested rows, in the order of the model's arrays."""
        ranking = self.contents.arrays["ranking"]
        return self.pathways.head(ranking.size).set_axis(ranking).sort_index()

    def index_of(self, pathway: str) -> int:
        """A pathway's place among those tested, given its id or its name."""
        for column in ("pathway", "name"):
            rows = np.flatnonzero(self.pathways[column] == pathway)
            if rows.size and rows[0] < self.contents.arrays["ranking"].size:
                return int(self.contents.arrays["ranking"][rows[0]])
        raise InputError(
            f"{pathway!r} is not among the tested pathways ({examples(self.pathways['pathway'])})."
        )
