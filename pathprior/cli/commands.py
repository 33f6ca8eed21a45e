"""The commands and their options."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import pathprior
from pathprior.cli.screen import show
from pathprior.errors import InputError

app = App(
    name="pathprior",
    help="Bayesian pathway analysis for genetics.",
    version=lambda: pathprior.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
)


def _option(help: str) -> Parameter:
    return Parameter(help=help)


Out = Annotated[Path, _option("The folder for the results.")]
Seed = Annotated[int, _option("The seed of all random draws.")]
Pathways = Annotated[str, _option("A GMT or KGML file, or a folder of them.")]
Genes = Annotated[Path | None, _option("Gene locations, as MAGMA's .gene.loc.")]
Network = Annotated[Path | None, _option("An edge list: source, target, [sign], [weight].")]
Covariates = Annotated[Path | None, _option("A table of gene and numeric columns to adjust for.")]
Window = Annotated[float, _option("Kilobases around a gene within which SNPs belong to it.")]
MinGenes = Annotated[int, _option("Sets with fewer scored genes are not tested.")]
MaxGenes = Annotated[int, _option("Sets with more scored genes are not tested.")]
Columns = Annotated[str | None, _option("Unusual headings, such as p=P.meta,pos=POS37.")]
Panel = Annotated[Path | None, _option("The prefix of a PLINK LD panel.")]


@app.command
def demo(*, out: Out = Path("pathprior-demo"), seed: Seed = 0) -> None:
    """Simulate a GWAS with three planted pathways, and scan it."""
    result = pathprior.demo(out, seed=seed, progress=True)
    show(result, out)
    ranks = result.pathways.index[result.pathways["pathway"].str.startswith("planted")] + 1
    print(f"The planted pathways rank {', '.join(map(str, ranks))} of {len(result.pathways)}.")


@app.command
def scan(
    stats: Annotated[Path, _option("GWAS summary statistics, unfiltered.")],
    /,
    *,
    pathways: Pathways,
    out: Out,
    genes: Genes = None,
    network: Network = None,
    ld: Panel = None,
    model: Annotated[
        Literal["competitive", "directional", "published"],
        _option("competitive needs no signs; directional uses them; published is the paper's."),
    ] = "competitive",
    null: Annotated[
        Literal["competitive", "self-contained"] | None,
        _option("For directional: compare with other genes (default), or with no association."),
    ] = None,
    rho: Annotated[
        str | None, _option("AR(1) LD of a signed model: a number, empirical (default) or sample.")
    ] = None,
    rho_prior: Annotated[str | None, _option("The Beta prior of a sampled rho, as A,B.")] = None,
    covariates: Covariates = None,
    window: Window = 10.0,
    min_genes: MinGenes = 5,
    max_genes: MaxGenes = 500,
    top: Annotated[int, _option("How many leading pathways get gene effects.")] = 10,
    columns: Columns = None,
    seed: Seed = 0,
    batch_size: Annotated[int | None, _option("Pathways vmapped at once.")] = None,
) -> None:
    """Rank pathways by their association with a trait."""
    options = locals() | {"columns": _pairs(columns), "rho_prior": _two_numbers(rho_prior)}
    show(pathprior.scan(**options, progress=True), out)


def _pairs(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    pairs = [pair.partition("=") for pair in text.split(",")]
    if not all(role.strip() and heading.strip() for role, _, heading in pairs):
        raise InputError(f"--columns cannot be {text!r}. Write it as p=P.meta,pos=POS37.")
    return {role.strip().lower(): heading.strip() for role, _, heading in pairs}


def _two_numbers(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--rho-prior cannot be {text!r}. Write it as A,B, such as 4,6.") from None
    return first, second
