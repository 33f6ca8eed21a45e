"""WikiPathways' maps, in GPML 2013a or 2021."""

import re
from collections import defaultdict
from itertools import product
from xml.etree.ElementTree import Element

from pathprior.readers.kgml import Edge, ParsedMap

GENE_TYPES = ("geneproduct", "protein", "rna")
ID_SOURCES = ("entrez gene", "ncbi gene", "ensembl", "hgnc")


def _get(element: Element | None, *names: str) -> str:
    """The two versions differ in the case of their attributes, and in a few names."""
    attributes = {} if element is None else {k.lower(): v for k, v in element.attrib.items()}
    return next((attributes[name].strip() for name in names if name in attributes), "")


def _sign(arrow: str) -> int:
    if re.search("tbar|inhibit", arrow):
        return -1
    return int(bool(re.search("arrow|^directed|stimul|catalysis|transcription", arrow)))


def parse_gpml(root: Element, file_name: str) -> ParsedMap:
    """A gene is named by its database id and then its label. An arrow to an anchor on another
    arrow acts on what that one points to."""
    genes: dict[str, list[str]] = defaultdict(list)
    members = []
    for node in root.iterfind(".//{*}DataNode"):
        if _get(node, "type").lower() in GENE_TYPES:
            reference = node.find("{*}Xref")
            known = _get(reference, "database", "datasource").lower() in ID_SOURCES
            names = [_get(reference, "id", "identifier") if known else "", _get(node, "textlabel")]
            members.append("|".join(filter(None, names)))
            for key in (_get(node, "graphid", "elementid"), _get(node, "groupref")):
                genes[key].append(members[-1])
    for group in root.iterfind(".//{*}Group"):
        if _get(group, "groupid") and _get(group, "graphid"):
            genes[_get(group, "graphid")] = genes[_get(group, "groupid")]
    genes[""] = []

    arrows = []
    for interaction in root.iterfind(".//{*}Interaction"):
        if points := interaction.findall(".//{*}Point"):
            ends = [_get(point, "graphref", "elementref") for point in (points[0], points[-1])]
            heads = _get(points[-1], "arrowhead") or _get(points[0], "arrowhead")
            arrows.append((ends[0], ends[1], _sign(heads.lower())))
            for anchor in interaction.iterfind(".//{*}Anchor"):
                genes[_get(anchor, "graphid", "elementid") or "-"] = genes[ends[1]]
    edges: list[Edge] = [
        edge for start, end, sign in arrows for edge in product(genes[start], genes[end], [sign])
    ]
    number = re.search(r"WP\d+", f"{file_name} {_get(root, 'version')}")
    return number[0] if number else "", _get(root, "name", "title"), members, edges
