"""Options that several commands share, and the parsing of those that hold lists."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from pathprior.errors import InputError


def option(help: str, *names: str) -> Parameter:
    return Parameter(help=help, name=names or None)


Out = Annotated[Path, option("The folder for the results.")]
Seed = Annotated[int, option("The seed of all random draws.")]
SETS = "A GMT, KGML or GPML file, a folder of them, or kegg, reactome or wikipathways."
Pathways = Annotated[str, option(SETS)]
SomePathways = Annotated[str | None, option(SETS)]
Genes = Annotated[
    Path | None, option("Gene locations: .gene.loc, GTF, GFF3 or BED. Downloaded if needed.")
]
GeneIds = Annotated[
    Path | None, option("A table that links kinds of gene id. Downloaded if needed.")
]
Network = Annotated[
    Path | None, option("An edge list (source, target, and optionally sign, weight), or omnipath.")
]
Covariates = Annotated[Path | None, option("A table of gene and numeric columns to adjust for.")]
Window = Annotated[float, option("Kilobases around a gene within which SNPs belong to it.")]
MinGenes = Annotated[int, option("Sets with fewer scored genes are not tested.")]
Columns = Annotated[str | None, option("Unusual headings, such as p=P.meta,pos=POS37.")]
Panel = Annotated[Path | None, option("An LD panel: a PLINK prefix, a VCF, or 1000g.")]
Cohort = Annotated[Path, option("A PLINK prefix, or a VCF.")]
Bagse = Annotated[
    Literal["identified", "published"],
    option("identified has honest intervals; published is the paper's."),
]


@Parameter(name="*")
@dataclass(kw_only=True)
class ScanOptions:
    genes: Genes = None
    network: Network = None
    gene_ids: GeneIds = None
    ld: Panel = None
    model: Annotated[
        Literal["competitive", "directional", "published"],
        option("competitive needs no signs; directional uses them; published is the paper's."),
    ] = "competitive"
    null: Annotated[
        Literal["competitive", "self-contained"] | None,
        option("For directional: compare with other genes (default), or with no association."),
    ] = None
    rho: Annotated[
        str | None, option("AR(1) LD of a signed model: a number, empirical (default) or sample.")
    ] = None
    rho_prior: Annotated[str | None, option("The Beta prior of a sampled rho, as A,B.")] = None
    snp_weights: Annotated[
        Path | None, option("For directional: a table of gene, snp, effect_allele and weight.")
    ] = None
    covariates: Covariates = None
    condition: Annotated[
        str | None, option("Sets whose genes are left out, or covariate files, as A,B.")
    ] = None
    window: Window = 10.0
    min_genes: MinGenes = 5
    max_genes: Annotated[int, option("Sets with more scored genes are not tested.")] = 500
    columns: Columns = None
    seed: Seed = 0
    batch_size: Annotated[int | None, option("Pathways vmapped at once. It changes no result.")] = (
        None
    )
    device: Annotated[Literal["cpu", "gpu"] | None, option("The default is JAX's.")] = None

    def arguments(self) -> dict[str, Any]:
        parsed = {"columns": pairs(self.columns), "rho_prior": _two_numbers(self.rho_prior)}
        return asdict(self) | parsed | {"condition": self.condition or (), "progress": True}


def pairs(text: str | None) -> dict[str, str] | None:
    if text is None:
        return None
    parts = [pair.partition("=") for pair in text.split(",")]
    if not all(role.strip() and heading.strip() for role, _, heading in parts):
        raise InputError(f"--columns cannot be {text!r}. Write it as p=P.meta,pos=POS37.")
    return {role.strip().lower(): heading.strip() for role, _, heading in parts}


def _two_numbers(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        first, second = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--rho-prior cannot be {text!r}. Write it as A,B, such as 4,6.") from None
    return first, second
