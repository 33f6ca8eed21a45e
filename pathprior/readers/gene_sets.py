"""Collections of gene sets, with their graphs where they have them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers.files import PathLike, existing_file, open_bytes, open_text, plain_name
from pathprior.readers.gpml import parse_gpml
from pathprior.readers.kgml import parse_kgml
from pathprior.readers.network import graph_edges
from pathprior.readers.tables import open_table, text

type SetSource = PathLike | pd.DataFrame | Mapping[str, Any] | GeneSets

MOST_SETS = 500_000
LARGEST_XML = 100_000_000
XML_SUFFIXES = (".xml", ".kgml", ".gpml")
LONG_ROLES = {
    "pathway": "pathway set term geneset gsname source",
    "gene": "gene genesymbol symbol geneid target",
}


class GeneSet(NamedTuple):
    identifier: str
    name: str
    genes: list[str]
    edges: list[tuple[str, str, int, float]]  # source, target, sign, weight


@dataclass
class GeneSets:
    """`members` and `edges` refer to a row of `names` by their column `set`."""

    origin: str
    names: pd.DataFrame  # pathway, name
    members: pd.DataFrame  # set, gene
    edges: pd.DataFrame  # set, source, target, sign, weight


def read_gene_sets(source: SetSource, ledger: Ledger) -> GeneSets:
    """Read a GMT, KGML or GPML file or a folder of them, a table of `pathway` and `gene`, or a
    mapping from names to lists of genes or to networkx graphs."""
    if isinstance(source, GeneSets):
        return source
    if isinstance(source, pd.DataFrame):
        return _collect("The DataFrame of pathways", _from_long_table(source, ledger))
    if hasattr(source, "edges"):
        source = {getattr(source, "name", "") or "pathway": source}
    if isinstance(source, Mapping):
        return _collect("The mapping of pathways", (_from_object(*item) for item in source.items()))
    path = Path(source).expanduser()
    files = [existing_file(path)] if not path.is_dir() else sorted(
        file for file in path.iterdir()
        if _suffix(file) in (".gmt", *XML_SUFFIXES) and not file.name.startswith(".")
    )  # fmt: skip
    return _collect(str(path), (found for file in files for found in _from_file(file, ledger)))


def _suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


def _from_file(path: Path, ledger: Ledger) -> Iterator[GeneSet]:
    ledger.add_input(path)
    if _suffix(path) in XML_SUFFIXES:
        root = xml_root(path)
        parsed = parse_kgml(root) if root.tag == "pathway" else parse_gpml(root, path.name)
        identifier, name, genes, edges = parsed
        identifier = identifier or plain_name(path).stem
        yield GeneSet(identifier, name or identifier, genes, [(*edge, 1.0) for edge in edges])
    else:
        yield from _from_gmt(path, ledger)


def xml_root(path: Path) -> ElementTree.Element:
    with open_bytes(path) as file:
        content = file.read(LARGEST_XML + 1)
    if len(content) > LARGEST_XML or b"<!ENTITY" in content.replace(b"\0", b""):
        raise InputError(f"{path} declares XML entities or is over 100 MB. No pathway map does.")
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML ({error}). Download it again.") from None
    if root.tag.rpartition("}")[2].lower() != "pathway":
        raise InputError(
            f"{path} is XML, but not a KGML or GPML map. Move it, or give another file."
        )
    return root


def _from_gmt(path: Path, ledger: Ledger) -> Iterator[GeneSet]:
    found = False
    with open_text(path) as file:
        for line in file:
            fields = [field.strip().strip('"') for field in line.split("\t")]
            title = not found and not any(fields[1:])
            if title or len(fields) < 2 or not fields[0] or fields[0][0] == "#":
                ledger.drop("lines of the GMT file that hold no set", any(fields))
                continue
            genes = [gene for gene in fields[2:] if gene]
            found |= bool(genes)
            described = fields[1].lower() not in ("", "na") and not fields[1].startswith("http")
            yield GeneSet(fields[0], fields[1] if described else fields[0], genes, [])
    if not found:
        raise InputError(
            f"{path} has no set with a gene in it. Each line of a GMT file holds a name, a "
            "description and the genes, separated by tabs."
        )


def _from_long_table(frame: pd.DataFrame, ledger: Ledger) -> Iterator[GeneSet]:
    table = open_table(frame, LONG_ROLES, ledger)
    columns = table.find(LONG_ROLES)
    if len(columns) < 2:
        raise table.lacks("the columns pathway and gene")
    rows = table.read(columns).apply(text).dropna()
    for name, genes in rows.groupby("pathway")["gene"]:
        yield GeneSet(str(name), str(name), genes.tolist(), [])


def _from_object(name: object, members: Any) -> GeneSet:
    if isinstance(members, str):
        raise InputError(f"The genes of {name!r} are one string. Give a list of genes.")
    has_edges = hasattr(members, "edges")
    edges = list(graph_edges(members).itertuples(index=False, name=None)) if has_edges else []
    return GeneSet(str(name), str(name), [str(gene) for gene in members], edges)


def _collect(origin: str, found: Iterable[GeneSet]) -> GeneSets:
    sets = []
    for gene_set in found:
        sets.append(gene_set)
        if len(sets) > MOST_SETS:
            raise InputError(f"{origin} has over {MOST_SETS:,} sets, which is the limit.")
    if not any(gene_set.genes for gene_set in sets):
        raise InputError(f"{origin} has no set with a gene in it. Give GMT, KGML or GPML files.")
    # Sets of one name are numbered in the order of their genes, not of the file.
    repeats = Counter(gene_set.identifier for gene_set in sets)
    sets.sort(key=lambda s: (s.identifier, sorted(s.genes) if repeats[s.identifier] > 1 else []))
    names = pd.DataFrame([gene_set[:2] for gene_set in sets], columns=["pathway", "name"])
    while (repeat := names.groupby("pathway").cumcount()).any():
        names["pathway"] += ("#" + (repeat + 1).astype(str)).where(repeat > 0, "")

    def owners(lengths: Iterable[int]) -> np.ndarray:
        return np.repeat(np.arange(len(sets)), list(lengths))

    members = pd.DataFrame({"set": owners(len(s.genes) for s in sets)})
    members["gene"] = [gene for gene_set in sets for gene in gene_set.genes]
    edges = pd.DataFrame(
        [edge for gene_set in sets for edge in gene_set.edges],
        columns=["source", "target", "sign", "weight"],
    ).assign(set=owners(len(s.edges) for s in sets))
    return GeneSets(origin, names, members, edges)
