"""Gene-level statistics: expression, TWAS, MAGMA, rank files and plain tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers import significance
from pathprior.readers.files import plain_name
from pathprior.readers.gene_links import name_key
from pathprior.readers.locations import gene_places
from pathprior.readers.tables import Formats, Table, text

ROLES = {
    "gene": "gene geneid genes ensembl(gene)?(id)? entrez(gene)?(id)? id rownames row feature(id)?",
    "symbol": "symbol gene(symbol|name) hgncsymbol externalgenename",
    "entrez": "entrez(gene)?(id)?",
    "ensembl": "ensembl(gene)?(id)?",
    "z": "z zscore twasz zstat zvalue",
    "beta": "beta b bhat log2foldchange logfc log2fc avglog2?fc lfc effectsize estimate effect coef",
    "se": "se lfcse standarderror stderr stderror sebeta seb",
    "p": "p pvalue pval twasp pmulti rawp",
    "neg_log10_p": "neglog10p(val|value)? log10p(val|value)?",
    "t": "t tstat tstatistic tvalue",
    "rank": "rank score rankscore metric stat",
    "expression": "basemean logcpm aveexpr meanexpr(ession)? meanobs",
    "n_snps": "nsnps nsnp nsnpsused",
    "n_parameters": "nparam",
    "chrom": "chr chrom chromosome",
    "start": "start p0",
    "end": "stop end p1",
}
FORMATS: Formats = (
    ("MAGMA", "nsnps zstat p", {"z": ""}),  # ZSTAT is one-sided: it restates P and has no sign
    ("DESeq2", "basemean log2foldchange", {}),
    ("edgeR", "logcpm logfc", {}),
    ("limma", "aveexpr", {"beta": "logfc t"}),  # limma's B is a log odds
    ("S-PrediXcan", "zscore predperfr2", {}),
    ("FUSION", "twasz", {}),
)
FEWEST_GENES = 2


@dataclass
class GeneStatistics:
    """`genes` has `gene`, `symbol`, `z`, `neg_log10_p`, `se`, and the other roles that were found."""

    genes: pd.DataFrame
    format: str
    signed: bool
    calibrated: bool  # False for rank scores, whose z is only a stand-in


def genes_of(table: Table, named: Mapping[str, str] | None, ledger: Ledger) -> GeneStatistics:
    format_name, columns = table.recognise(ROLES, FORMATS, named)
    if not table.has_header:
        format_name, columns = _positional(table)
    for role in ("symbol", "entrez", "ensembl"):
        if role in columns and table.headings[0] != "":
            columns.setdefault("gene", columns[role])
    if (
        table.headings[0] == ""
        and not text(table.sample[0]).head(3).isin(["0", "1", "2", "3"]).all()
    ):
        columns["gene"] = 0  # the row names of R or pandas, unless they only count the rows
    elif "symbol" in columns:
        columns.setdefault("gene", columns["symbol"])
    calibrated = significance.has_test(columns)
    if "gene" not in columns or not (calibrated or {"rank", "t", "beta"} & set(columns)):
        remedy = f"Name its columns with --columns ROLE=HEADING. Genes have: {', '.join(ROLES)}."
        raise table.lacks("genes or SNPs with z, with p, or with beta and se", remedy)

    rows = table.read(columns)
    genes = pd.DataFrame({role: text(rows[role]) for role in ("gene", "symbol", "entrez", "ensembl")
                          if role in rows})  # fmt: skip
    genes["gene"] = genes["gene"].str.replace(r"^(ENS[A-Z]*G\d+)\.\d+$", r"\1", regex=True)
    genes["symbol"] = genes.get("symbol", genes["gene"]).fillna(genes["gene"])
    if calibrated:
        if "beta" not in rows and "t" in rows and "z" not in rows:
            rows["beta"] = rows["t"]  # only its sign is used
        scores = significance.association(table, rows)
    else:
        ranked = rows[next(role for role in ("rank", "t", "beta") if role in rows)]
        scores = {"z": (rank := table.numbers(ranked)), "neg_log10_p": np.abs(rank)}
    genes = genes.assign(**scores, **_context(table, rows))
    usable = genes.filter(["gene", "z", "neg_log10_p"]).notna().all(axis=1)
    ledger.drop("genes with a missing name or statistic", (~usable).sum())
    genes = _one_row_each(genes[usable], ledger)
    if len(genes) < FEWEST_GENES:
        raise InputError(f"{table.name} has no genes with a usable statistic.")

    if calibrated:
        genes = significance.fill_zero_p(genes)
        significance.refuse_thresholded(table.name, genes["neg_log10_p"].to_numpy(), "genes")
        signed = "z" in genes
        genes["z"] = genes.get("z", significance.magnitude_of(genes["neg_log10_p"]))
    else:
        signed = bool((genes["z"] < 0).any())
        genes["z"] = np.sign(genes["z"]) * _stand_in_magnitudes(genes["z"].abs())
        genes["neg_log10_p"] = significance.neg_log10_p_of(genes["z"].to_numpy())
        ledger.warn(
            f"{ranked.name!s} is a rank score, not a z-score or p-value. Only its order and sign "
            "are used: sets can be tested, but no gene can be called significant."
        )
    genes["se"] = _effect_scale(genes) if calibrated else 1.0
    headings = {role: table.headings[column] for role, column in columns.items()}
    ledger.read["statistics"] = {"format": format_name, "rows": len(genes), "columns": headings}
    return GeneStatistics(
        genes.drop(columns="beta", errors="ignore"), format_name, signed, calibrated
    )


def _positional(table: Table) -> tuple[str, dict[str, int]]:
    """A file with no header: a gene, then a rank score, or the columns of BAGSE."""
    numbers = table.sample.iloc[:, 1:].apply(
        lambda column: pd.to_numeric(text(column).str.replace(",", "."), errors="coerce")
    )
    if (
        not 1 <= numbers.shape[1] <= 3
        or text(table.sample[1]).head(1).str.match("[A-MO-Za-z]").any()
    ):
        return "", {}
    suffix = plain_name(Path(table.name)).suffix.lower()
    if 2 in numbers and (numbers[2].dropna() % 1 != 0).any():
        return "BAGSE", {"gene": 0, "beta": 1, "se": 2}
    if suffix != ".rnk" and numbers[1].dropna().between(0, 1).all():
        return "BAGSE", {"gene": 0, "p": 1}
    return ("BAGSE", {"gene": 0, "z": 1}) if suffix == ".dat" else ("rank", {"gene": 0, "rank": 1})


def _context(table: Table, rows: pd.DataFrame) -> dict[str, object]:
    roles = rows.columns.intersection(["beta", "se", "expression", "n_snps", "n_parameters"])
    context: dict[str, object] = {role: table.numbers(rows[role]) for role in roles}
    if {"chrom", "start", "end"} <= set(rows):
        context |= dict(gene_places(table, rows).items())
    return context


def _one_row_each(genes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """A repeated gene keeps its row of median strength. The strongest would favour repeats."""
    genes = genes.assign(key=name_key(genes["gene"]))
    if genes["key"].is_unique:
        return genes.sort_values("key").drop(columns="key").reset_index(drop=True)
    genes = genes.sort_values(["key", "neg_log10_p", *genes.columns.drop(["key", "neg_log10_p"])])
    groups = genes.groupby("key")
    middle = groups.cumcount() == (groups["key"].transform("size") - 1) // 2
    ledger.drop("repeated rows of a gene", (~middle).sum())
    return genes[middle].drop(columns="key").reset_index(drop=True)


def _stand_in_magnitudes(scores: pd.Series) -> np.ndarray:
    """|z| of the same ranks in a typical study: four fifths null, a fifth three times as wide."""
    grid = np.linspace(0.0, 20.0, 2001)
    quantiles = 2.0 * (0.8 * ndtr(grid) + 0.2 * ndtr(grid / 3.0)) - 1.0
    return np.interp((scores.rank() - 0.5) / len(scores), quantiles, grid)


def _effect_scale(genes: pd.DataFrame) -> pd.Series | float:
    """What z is multiplied by to give an effect."""
    if "beta" not in genes:
        return 1.0
    implied = (genes["beta"] / genes["z"]).abs().replace(np.inf, np.nan)
    return genes["se"].where(genes["se"] > 0, implied) if "se" in genes else implied
