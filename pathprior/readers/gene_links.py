"""Tables that link symbols, Entrez ids and Ensembl ids."""

from functools import reduce
from typing import NamedTuple

import pandas as pd

from pathprior.ledger import Ledger
from pathprior.readers.tables import Source, open_table, text

# In the order in which they are believed.
ROLES = {
    "entrez": "entrez(gene)?(id)? ncbigene(id)? ncbigeneformerlyentrezgeneid geneid",
    "ensembl": "ensembl(gene)?(ids?)? genestableid",
    "symbol": "symbol (approved|gene|hgnc)symbol (external)?genename",
    "previous": "prev(ious)?symbols?",
    "aliases": "alias(es)? aliassymbols? (gene)?synonyms?",
}


def name_key(names: pd.Series) -> pd.Series:
    """Upper case, without an Ensembl version or KEGG's prefix. `AL627309.1` keeps its suffix."""
    upper = names.astype(str).str.strip().str.upper().str.removeprefix("HSA:")
    if not upper.str.contains(".", regex=False).any():
        return upper
    return upper.str.replace(r"^(ENS[A-Z]*G\d+)\.\d+(_\d+)?$|^(\d+)\.0$", r"\1\3", regex=True)


def unambiguous(lookups: list[pd.Series]) -> pd.Series:
    """Merge maps from names to numbers. The first map that has a name with one answer wins."""
    merged = []
    for lookup in lookups:
        pairs = lookup.rename("number").rename_axis("name").reset_index().dropna().drop_duplicates()
        merged.append(pairs.drop_duplicates("name", keep=False))
    return pd.concat(merged).drop_duplicates("name").set_index("name")["number"]


class GeneLinks(NamedTuple):
    numbers: pd.Series  # from every name of a gene to one number
    symbols: pd.Series  # from that number


def read_gene_links(source: Source, ledger: Ledger) -> GeneLinks:
    """Rows that share their first id are one gene."""
    table = open_table(source, ROLES, ledger)
    columns = table.find(ROLES)
    if len(columns) < 2:
        raise table.lacks("two kinds of gene id", "It needs two of symbol, entrez and ensembl.")
    rows = table.read(columns).apply(text)
    ids = reduce(pd.Series.fillna, (rows[r] for r in ("entrez", "symbol", "ensembl") if r in rows))
    rows.index = pd.factorize(ids)[0]
    lookups = []
    for role in filter(rows.__contains__, ROLES):
        names = rows[role].dropna().str.replace("[,;]", "|", regex=True).str.split("|").explode()
        lookups.append(pd.Series(names.index, name_key(names)))
    symbols = rows.get("symbol", ids.set_axis(rows.index))
    return GeneLinks(unambiguous(lookups), symbols[~rows.index.duplicated()])
