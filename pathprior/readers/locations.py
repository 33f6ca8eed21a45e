"""Where genes lie."""

import pandas as pd

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers.genome import LAST_POSITION, chromosomes
from pathprior.readers.tables import Source, open_table, text

ROLES = {
    "gene": "gene geneid id entrez(gene)?(id)? ensembl(gene)?(id)? genestableid name",
    "chrom": "chr chrom chromosome chromosome(scaffold)?name seqnames",
    "start": "start chromstart genestart(bp)? startposition txstart",
    "end": "end stop chromend geneend(bp)? endposition txend",
    "symbol": "symbol genesymbol genename hgncsymbol",
}
MAGMA = {"gene": 0, "chrom": 1, "start": 2, "end": 3, "symbol": 5}


def read_locations(source: Source, ledger: Ledger) -> pd.DataFrame:
    """`gene`, `symbol`, `chrom`, `start` and `end`, one row for each gene, in genome order."""
    table = open_table(source, ROLES, ledger, least_known=3)
    if table.has_header:
        columns = table.find(ROLES)
        if "symbol" in columns:
            columns.setdefault("gene", columns["symbol"])
    else:
        columns = {role: i for role, i in MAGMA.items() if i < len(table.headings)}
    if not {"gene", "chrom", "start", "end"} <= set(columns):
        raise table.lacks("a gene, chromosome, start or end", "Give a file of gene locations.")
    rows = table.read(columns)
    genes = pd.DataFrame({"gene": text(rows["gene"])})
    genes["symbol"] = text(rows.get("symbol", rows["gene"])).fillna(genes["gene"])
    genes["chrom"] = chromosomes(rows["chrom"])
    for side in ("start", "end"):
        genes[side] = table.numbers(rows[side], whole=True)
        table.refuse(
            rows[side], (genes[side] < 0) | (genes[side] > LAST_POSITION), "is no position"
        )
    table.refuse(rows["end"], genes["end"] < genes["start"], "lies before the gene's start")
    return tidy_locations(genes, table.name, ledger)


def tidy_locations(genes: pd.DataFrame, name: str, ledger: Ledger) -> pd.DataFrame:
    """A gene listed twice keeps its first place in the genome, with overlapping rows merged."""
    placed = genes.dropna().astype({"start": int, "end": int})
    ledger.drop("genes with no chromosome or position", len(genes) - len(placed))
    if placed.empty:
        raise InputError(f"{name} has no gene on a numbered chromosome, X, Y or MT.")
    placed = placed.sort_values(["chrom", "start", "end", "gene", "symbol"])
    first = placed.groupby("gene")[["chrom", "end"]].transform("first")
    overlaps = (placed["chrom"] == first["chrom"]) & (placed["start"] <= first["end"])
    placed["end"] = placed["end"].where(overlaps, 0).groupby(placed["gene"]).transform("max")
    unique = placed.drop_duplicates("gene")
    ledger.drop("repeated rows of a gene", len(placed) - len(unique))
    return unique.reset_index(drop=True)
