"""The commands."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import pathprior
from pathprior.cli.options import (
    Bagse,
    Cohort,
    Columns,
    Covariates,
    GeneIds,
    Genes,
    MinGenes,
    Network,
    Out,
    Panel,
    Pathways,
    ScanOptions,
    Seed,
    SomePathways,
    Window,
    option,
    pairs,
)
from pathprior.cli.screen import ledger_lines, say, show

app = App(
    name="pathprior",
    help="Bayesian pathway analysis for genetics.",
    version=lambda: pathprior.__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
)

STATS = "Statistics of SNPs (a GWAS) or of genes, unfiltered."


@app.command(sort_key=0)
def demo(*, out: Out = Path("pathprior-demo"), seed: Seed = 0) -> None:
    """Simulate a GWAS with three planted pathways, and scan it."""
    result = pathprior.demo(out, seed=seed, progress=True)
    show(result, out)
    ranks = result.pathways.index[result.pathways["pathway"].str.startswith("planted")] + 1
    print(f"The planted pathways rank {', '.join(map(str, ranks))} of {len(result.pathways)}.")


@app.command(sort_key=1)
def scan(
    stats: Annotated[list[Path], option(STATS + " One file for each trait.")],
    /,
    *,
    pathways: Pathways,
    out: Out,
    options: ScanOptions | None = None,
    top: Annotated[int, option("How many leading pathways get gene effects.")] = 10,
    scheduler: Annotated[str | None, option("The address of a Dask scheduler.")] = None,
) -> None:
    """Rank pathways by their association with a trait."""
    arguments = (options or ScanOptions()).arguments()
    given = stats[0] if len(stats) == 1 else stats
    result = pathprior.scan(given, pathways, top=top, scheduler=scheduler, out=out, **arguments)
    show(result, out)
    if failures := getattr(result, "failures", None):
        say(*(f"Error: {trait} failed. {why}" for trait, why in failures.items()))
        sys.exit(1)


@app.command(sort_key=2)
def enrich(
    stats: Annotated[Path, option(STATS)],
    /,
    *,
    pathways: Pathways,
    out: Out,
    genes: Genes = None,
    gene_ids: GeneIds = None,
    covariates: Covariates = None,
    joint: Annotated[bool, option("Fit all the sets in one additive model.")] = False,
    annotations: Annotated[
        Path | None, option("With --joint: a table of gene and numbers.")
    ] = None,
    categories: Annotated[bool, option("Fit each combination of up to four sets.")] = False,
    model: Bagse = "identified",
    fdr: Annotated[float, option("The false discovery rate for calling genes.")] = 0.05,
    window: Window = 10.0,
    min_genes: MinGenes = 5,
    max_genes: Annotated[int | None, option("500, or no limit for ten sets or fewer.")] = None,
    columns: Columns = None,
) -> None:
    """Estimate each set's enrichment for associated genes, and call the genes."""
    arguments: dict[str, Any] = locals() | {"columns": pairs(columns)}
    show(pathprior.enrich(**arguments, progress=True), out)


@app.command(sort_key=3)
def select(
    genotypes: Cohort,
    /,
    *,
    pheno: Annotated[Path, option("A table of IID, the trait and any covariates.")],
    pheno_name: Annotated[str, option("The trait's column.")],
    out: Out,
    genes: Genes = None,
    pathways: SomePathways = None,
    network: Network = None,
    gene_ids: GeneIds = None,
    covar_name: Annotated[str, option("The covariates' columns, as A,B.")] = "",
    model: Annotated[
        Literal["snp", "published"], option("snp is calibrated; published is the paper's.")
    ] = "snp",
    coding: Annotated[
        Literal["additive", "dominant", "recessive"], option("Of the minor allele.")
    ] = "additive",
    trait: Annotated[
        Literal["binary", "quantitative"] | None,
        option("Needed only if its values are 0, 1 and 2."),
    ] = None,
    only_pathway_genes: Annotated[bool, option("Leave out SNPs in no gene of --pathways.")] = False,
    window: Window = 10.0,
    screen: Annotated[float | None, option("Fit only genes with a SNP under this p-value.")] = None,
    folds: Annotated[int | None, option("Cross-validate with this many folds.")] = None,
    precision: Annotated[float, option("Sample until each probability is this close.")] = 0.02,
    max_sweeps: Annotated[int, option("Or until each chain has made this many sweeps.")] = 20_000,
    seed: Seed = 0,
) -> None:
    """Select SNPs and genes from genotypes, with a network prior."""
    show(pathprior.select(**locals(), progress=True), out)


@app.command(sort_key=4)
def predict(
    fit_dir: Annotated[Path, option("The results of select.")],
    genotypes: Cohort,
    /,
    *,
    out: Annotated[Path, option("The file for the predictions.")],
    pheno: Annotated[Path | None, option("A table of IID and the fit's covariates.")] = None,
) -> None:
    """Predict the trait of new people."""
    table = pathprior.predict(fit_dir, genotypes, pheno=pheno, out=out)
    say(*(f"Warning: {warning}" for warning in table.attrs["warnings"]))
    print(f"Predictions for {len(table):,} people are in {out}")


@app.command(sort_key=5)
def compare(
    stats: Annotated[Path, option(STATS + " Or a folder that simulate wrote.")],
    /,
    *,
    methods: Annotated[
        str,
        option(
            "As A,B from: competitive, directional, published, no-graph, rewired, mean-shift, "
            "enrich, gsea, gsea-unweighted, two-stage, minp, gates-simes, hyst, aspuspath, aspupath."
        ),
    ],
    out: Out,
    pathways: SomePathways = None,
    truth: Annotated[Path | None, option("A table of pathway and associated.")] = None,
    genotypes: Annotated[Path | None, option("The study's own genotypes.")] = None,
    pheno: Annotated[Path | None, option("With --genotypes: a table of IID and the trait.")] = None,
    pheno_name: Annotated[str | None, option("The trait's column.")] = None,
    permutations: Annotated[int, option("Shuffles of the trait, to calibrate thresholds.")] = 0,
    draws: Annotated[int, option("Null draws of the aSPU tests and GSEA.")] = 1000,
    options: ScanOptions | None = None,
) -> None:
    """Run several methods on the same data or simulation."""
    arguments = dict(locals())
    arguments |= (arguments.pop("options") or ScanOptions()).arguments()
    show(pathprior.compare(**arguments), out)


@app.command(sort_key=6)
def simulate(
    scenario: Annotated[
        str, option("Such as genome, benchmark, panel-polygenic, enrich or select-h50.")
    ],
    /,
    *,
    out: Annotated[Path, option("The folder for the files.")],
    replicates: Annotated[int, option("Causal pathways, and as many null ones.")] = 100,
    effect: Annotated[float | None, option("The size of the planted effect.")] = None,
    ld: Panel = None,
    genes: Genes = None,
    pathways: SomePathways = None,
    seed: Seed = 0,
) -> None:
    """Write a simulated study whose answer is known."""
    pathprior.simulate(**locals())
    print(f"The study is in {out}: {', '.join(sorted(file.name for file in out.iterdir()))}")


@app.command(sort_key=7)
def bagse(
    *,
    data: Annotated[Path, option("Each gene's statistics, and its category without -a.", "-d")],
    annotations: Annotated[
        Path | None, option("Annotations, for the additive model.", "-a")
    ] = None,
    load_zval: Annotated[bool, option("The statistics are z-scores.", "--load_zval")] = False,
    load_pval: Annotated[bool, option("The statistics are p-values.", "--load_pval")] = False,
    tolerance: Annotated[float, option("Where the published model's EM stops.", "-t")] = 0.1,
    fdr_level: Annotated[float | None, option("Call genes at this rate.", "-fdr_level")] = None,
    fdr_out: Annotated[Path | None, option("Their file; fdr.out by default.", "-fdr_out")] = None,
    model: Bagse = "identified",
    separate_effects: Annotated[bool, option("Give each category its own effect sizes.")] = False,
) -> None:
    """Take the files and flags of the BAGSE program, and give its output."""
    arguments = dict(locals())
    del arguments["fdr_out"]
    arguments["fdr_level"] = level = 0.05 if fdr_level is None else fdr_level
    result = pathprior.bagse(**arguments)
    say(*ledger_lines(result))
    if fdr_level is not None or fdr_out is not None:
        result.write_decisions(fdr_out or "fdr.out")
        say(
            f"   FDR control: {result.genes['significant'].sum()} genes rejected at level {level:g}"
        )
    print(result.estimates_text())


@app.command(sort_key=8)
def fetch(
    name: Annotated[
        str,
        option(
            "genes-grch37, genes-grch38, ld-scores, gene-ids, reactome, wikipathways, kegg, "
            "omnipath or 1000g."
        ),
    ],
    /,
) -> None:
    """Download a reference into the cache, and print its path."""
    print(pathprior.fetch(name))
