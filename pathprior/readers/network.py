"""Gene networks, as edge lists or networkx graphs."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pathprior.ledger import Ledger
from pathprior.readers.tables import Source, Table, open_table, text

if TYPE_CHECKING:
    import networkx as nx

type NetworkSource = Source | nx.Graph

MOST_EDGES = 20_000_000
ROLES = {
    "source": "sourcegenesymbol source from gene1 genea node1 protein1",
    "target": "targetgenesymbol target to gene2 geneb node2 protein2",
    "sign": "sign interaction effect mor",
    "weight": "weight combinedscore score",
    "stimulates": "consensusstimulation isstimulation",
    "inhibits": "consensusinhibition isinhibition",
}
NEGATIVE_WORDS = r"^-$|^-[|>]|^-+\||inhib|repress|suppress|negative|down|inactiv|deactiv"
POSITIVE_WORDS = r"^\+$|^-+>|activ|stimul|express|positive|up|induc"


def read_network(source: NetworkSource, ledger: Ledger) -> pd.DataFrame:
    """`source`, `target`, `sign` (0 where unknown) and `weight`, with repeats left in."""
    if not isinstance(source, pd.DataFrame) and hasattr(source, "edges"):
        return graph_edges(source)
    table = open_table(source, ROLES, ledger, may_be_empty=True)
    columns = table.find(ROLES) if table.has_header else _positional(table)
    if not {"source", "target"} <= set(columns):
        raise table.lacks("the columns source and target", "Give an edge list with those headings.")
    rows = table.read(columns, MOST_EDGES)
    edges = pd.DataFrame({end: text(rows[end]) for end in ("source", "target")})
    weight = table.numbers(rows["weight"]) if "weight" in rows else np.ones(len(rows))
    table.refuse(rows.get("weight"), np.isinf(weight), "is not a finite weight")
    weight = np.nan_to_num(weight, nan=1.0)
    edges["sign"] = np.where(weight < 0, -1, _signs(table, rows))
    edges["weight"] = np.abs(weight)
    usable = edges.notna().all(axis=1) & (edges["weight"] > 0)
    ledger.drop("edges with a missing gene or no weight", (~usable).sum())
    return edges[usable]


def graph_edges(graph: "nx.Graph") -> pd.DataFrame:
    """Edges may carry the attributes `sign` and `weight`."""
    rows = [(a, b, d.get("sign"), d.get("weight")) for a, b, d in graph.edges(data=True)]
    edges = pd.DataFrame(rows, columns=["source", "target", "sign", "weight"])
    return read_network(edges, Ledger())


def _positional(table: Table) -> dict[str, int]:
    """With no header: SIF is source, relation, target; anything else is source, target, sign."""
    if len(table.headings) == 3 and ".sif" in table.name.lower():
        return {"source": 0, "sign": 1, "target": 2}
    if len(table.headings) == 2:
        return {"source": 0, "target": 1}
    return {}


def _signs(table: Table, rows: pd.DataFrame) -> np.ndarray:
    if "stimulates" in rows and "inhibits" in rows:
        flags = [text(rows[r]).str.lower().isin(["1", "true"]) for r in ("stimulates", "inhibits")]
        return flags[0].to_numpy(int) - flags[1].to_numpy(int)
    if "sign" not in rows:
        return np.zeros(len(rows), int)
    words = text(rows["sign"]).str.lower().str.replace("\N{MINUS SIGN}", "-")
    numbers = pd.to_numeric(words.str.replace(",", "."), errors="coerce")
    table.refuse(
        rows["sign"], numbers.isna() & words.str.fullmatch(r"\W*[\d.]+\W*"), "is not a sign"
    )
    positive = (numbers > 0) | words.str.contains(POSITIVE_WORDS)
    negative = (numbers < 0) | (words.str.contains(NEGATIVE_WORDS) & ~words.str.endswith(">"))
    return np.select([negative, positive], [-1, 1], 0)
