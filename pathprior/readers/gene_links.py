"""Tables that link symbols, Entrez ids and Ensembl ids."""

import pandas as pd

from pathprior.ledger import Ledger
from pathprior.readers.tables import Source, open_table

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
    return upper.str.replace(r"^(ENS[A-Z]*G\d+)\.\d+(_\d+)?$|^(\d+)\.0$", r"\1\3", regex=True)


def unambiguous(lookups: list[pd.Series]) -> pd.Series:
    """Merge maps from names to numbers. The first map that has a name with one answer wins."""
    merged = []
    for lookup in lookups:
        pairs = lookup.rename("number").rename_axis("name").reset_index().dropna().drop_duplicates()
        merged.append(pairs.drop_duplicates("name", keep=False))
    return pd.concat(merged).drop_duplicates("name").set_index("name")["number"]


def read_gene_links(source: Source, ledger: Ledger) -> pd.Series:
    """From every name of a gene to one number. Rows that share their first id are one gene."""
    table = open_table(source, ROLES, ledger)
    columns = table.find(ROLES)
    if len(columns) < 2:
        raise table.lacks("two kinds of gene id", "It needs two of symbol, entrez and ensembl.")
    rows = table.read(columns)
    ids = rows.filter(["entrez", "symbol", "ensembl"]).astype(str).bfill(axis=1).iloc[:, 0]
    rows.index = pd.factorize(ids)[0]
    lists = (rows[role].astype(str).str.split(r"[|,;]").explode().dropna() for role in ROLES
             if role in rows)  # fmt: skip
    return unambiguous([pd.Series(names.index, name_key(names)) for names in lists])
