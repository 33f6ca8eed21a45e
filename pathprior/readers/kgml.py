"""KEGG's pathway maps."""

from itertools import product
from xml.etree.ElementTree import Element

type Edge = tuple[str, str, int]  # the sign is 0 where it is unknown
type ParsedMap = tuple[str, str, list[str], list[Edge]]  # id, name, genes, edges

SIGNS = {"activation": 1, "expression": 1, "inhibition": -1, "repression": -1}


def parse_kgml(root: Element) -> ParsedMap:
    """Enzymes linked through a compound get an unsigned edge. Relations to one get none."""
    genes = {
        entry.get("id"): [name.partition(":")[2] or name for name in entry.get("name", "").split()]
        for entry in root.iterfind("entry[@type='gene']")
    }
    members = [gene for names in genes.values() for gene in names]
    for group in root.iterfind("entry[@type='group']"):
        parts = [genes.get(part.get("id"), []) for part in group.iterfind("component")]
        genes[group.get("id")] = [gene for part in parts for gene in part]

    edges: list[Edge] = []
    for relation in root.iterfind("relation"):
        kinds = {subtype.get("name", "") for subtype in relation}
        if relation.get("type") != "maplink" and "missing interaction" not in kinds:
            signs = {SIGNS[kind] for kind in kinds if kind in SIGNS} or {0}
            ends = [genes.get(relation.get(end), []) for end in ("entry1", "entry2")]
            edges += product(ends[0], ends[1], signs)
    identifier = root.get("name", "").removeprefix("path:")
    return identifier, root.get("title", identifier), members, edges
