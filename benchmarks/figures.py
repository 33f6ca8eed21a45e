"""Draw the figures of the README and the docs: `python -m benchmarks.figures`."""

import tempfile
from pathlib import Path

from matplotlib import pyplot

import pathprior
from benchmarks.verification.published_forms import null_gwas
from pathprior.plots.charts import plot_qq

FOLDER = Path(__file__).parent.parent / "docs" / "figures"


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        result = pathprior.demo(scratch)
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(10, 4.4), layout="constrained", width_ratios=(2, 3)
    )
    result.plot_qq(left).set_title("150 pathways, three of them planted")
    result.plot_graph("planted_1", right).set_title("Gene effects in one planted pathway")
    figure.savefig(FOLDER / "demo.png", dpi=100)

    figure, axes = pyplot.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for ax, model in zip(axes, ("published", "competitive"), strict=True):
        plot_qq(null_gwas(model)["p_value"].to_numpy(), ax).set_title(
            f"{model}, on a random phenotype"
        )
    figure.savefig(FOLDER / "null-gwas.png", dpi=100)

    methods = "directional,no-graph,published,aspuspath,hyst,gates-simes,minp"
    compared = pathprior.compare(
        pathprior.simulate("benchmark", replicates=500), methods=methods, model="directional"
    )
    compared.plot_roc().figure.savefig(FOLDER / "benchmark-roc.png", dpi=100)


if __name__ == "__main__":
    main()
