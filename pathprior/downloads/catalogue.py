"""The references that can be fetched, and how each becomes something that a reader takes."""

import re
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathprior.downloads.store import (
    DownloadError,
    download,
    folder_of,
    read_receipt,
    write_receipt,
)
from pathprior.errors import InputError, check_choice
from pathprior.ledger import Ledger
from pathprior.readers.gene_links import read_gene_links
from pathprior.readers.gene_sets import read_gene_sets, xml_root
from pathprior.readers.genome import chromosomes, coordinates
from pathprior.readers.locations import read_locations
from pathprior.readers.network import read_network
from pathprior.readers.tables import open_table
from pathprior.scores.mapping import mean_around

GENCODE = "https://ftp.ebi.ac.uk/pub/databases/gencode/Gencode_human/release_47"
HGNC = "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt"
REACTOME = "https://reactome.org/download/current/ReactomePathways.gmt.zip"
WIKIPATHWAYS = "https://data.wikipathways.org/current/gpml/"
OMNIPATH = "https://omnipathdb.org/interactions?genesymbols=yes"
KEGG = "https://rest.kegg.jp"
ZENODO = "https://zenodo.org/records/10515792/files"
KEGG_PAUSE = 0.35  # KEGG allows three calls a second


class Fetched(NamedTuple):
    path: Path
    release: str
    sources: dict[str, Path]


class Reference(NamedTuple):
    get: Callable[[Path], Fetched]
    option: str  # which takes a local file in its place
    terms: str


def _one_file(
    url: str, file: str, reader: Callable[[Path, Ledger], object], folder: Path
) -> Fetched:
    path = download(url, folder / file, lambda path: reader(path, Ledger()))
    return Fetched(path, "", {url: path})


def _gene_locations(path: str, folder: Path) -> Fetched:
    """The annotation is reduced to its genes once, since it is slow to read."""
    url, table = f"{GENCODE}/{path}", folder / "genes.tsv"

    def reduce(annotation: Path) -> None:
        read_locations(annotation, Ledger()).to_csv(table, sep="\t", index=False)

    return Fetched(table, "GENCODE 47", {url: download(url, folder / "genes.gtf.gz", reduce)})


def _unpack(archive: Path, into: Path) -> None:
    with tarfile.open(archive) as tar:
        tar.extractall(into, filter="data")


def _ld_scores(folder: Path) -> Fetched:
    """The mean LD score of the SNPs within 10 kb of each gene. It serves either build."""
    url, table = f"{ZENODO}/1000G_Phase3_ldscores.tgz", folder / "ld_scores.tsv"
    genes = read_locations(fetch("genes-grch37"), Ledger())

    def reduce(archive: Path) -> None:
        _unpack(archive, folder / "snps")
        roles = {"chrom": "chr", "pos": "bp", "score": "l2"}
        parts: list[pd.DataFrame] = []
        for file in sorted((folder / "snps").rglob("[!.]*.l2.ldscore.gz")):
            source = open_table(file, roles, Ledger())
            if len(columns := source.find(roles)) < 3:
                raise source.lacks("LD scores")
            parts += source.chunks(columns)
        if not parts:
            raise InputError("it holds no LD scores")
        snps = pd.concat(parts, ignore_index=True)
        places = coordinates(pd.Series(chromosomes(snps["chrom"])), snps["pos"])
        order = np.argsort(places)
        means = mean_around(places[order], snps["score"].to_numpy()[order], genes, 10_000)
        genes[["gene"]].assign(ld_score=means).to_csv(table, sep="\t", index=False)

    archive = download(url, folder / "ldscores.tgz", reduce)
    return Fetched(table, "1000 Genomes phase 3, Europeans", {url: archive})


def _panel(folder: Path) -> Fetched:
    url = f"{ZENODO}/1000G_Phase3_plinkfiles.tgz"

    def unpack(archive: Path) -> None:
        _unpack(archive, folder / "plink")
        if not any((folder / "plink").rglob("[!.]*.bed")):
            raise InputError("it holds no PLINK files")

    archive = download(url, folder / "plinkfiles.tgz", unpack)
    first = min((folder / "plink").rglob("[!.]*.bed"))
    prefix = first.with_name(re.sub(r"\.?\d+\.bed$", "", first.name))
    return Fetched(prefix, "1000 Genomes phase 3, Europeans, GRCh37", {url: archive})


def _listing(url: str, pattern: str, path: Path) -> list[str]:
    def entries(file: Path) -> list[str]:
        if not (found := re.findall(pattern, file.read_text("utf-8", "replace"))):
            raise InputError("it lists no pathways")
        return sorted(set(found))

    return entries(download(url, path, entries))


def _wikipathways(folder: Path) -> Fetched:
    index = folder / "index.html"
    file = _listing(WIKIPATHWAYS, r"wikipathways-\d{8}-gpml-Homo_sapiens\.zip", index)[-1]
    index.unlink()  # file names change with each release

    def unpack(archive: Path) -> None:
        with zipfile.ZipFile(archive) as maps:
            maps.extractall(folder / "maps")

    archive = download(WIKIPATHWAYS + file, folder / file, unpack)
    return Fetched(folder / "maps", file.split("-")[1], {WIKIPATHWAYS + file: archive})


def _kegg(folder: Path) -> Fetched:
    """One map to a request. Maps already fetched are kept, so a broken run resumes."""
    sources = {}
    for name in _listing(f"{KEGG}/list/pathway/hsa", r"hsa\d{5}", folder / "list.txt"):
        url, path = f"{KEGG}/get/{name}/kgml", folder / "maps" / f"{name}.xml"
        if not path.exists():
            time.sleep(KEGG_PAUSE)
        try:
            sources[url] = download(url, path, xml_root)
        except DownloadError as error:
            if error.status != 404:  # some maps have no KGML
                raise
    if not sources:
        raise DownloadError(KEGG, "no map could be had")
    return Fetched(folder / "maps", "", sources)


CATALOGUE = {
    "genes-grch37": Reference(
        partial(_gene_locations, "GRCh37_mapping/gencode.v47lift37.basic.annotation.gtf.gz"),
        "--genes",
        "GENCODE is open.",
    ),
    "genes-grch38": Reference(
        partial(_gene_locations, "gencode.v47.basic.annotation.gtf.gz"),
        "--genes",
        "GENCODE is open.",
    ),
    "ld-scores": Reference(_ld_scores, "--ld", "The 1000 Genomes data are open."),
    "gene-ids": Reference(
        partial(_one_file, HGNC, "hgnc.tsv", read_gene_links), "--gene-ids", "HGNC is CC0."
    ),
    "reactome": Reference(
        partial(_one_file, REACTOME, "reactome.gmt.zip", read_gene_sets),
        "--pathways",
        "Reactome is CC0.",
    ),
    "wikipathways": Reference(_wikipathways, "--pathways", "WikiPathways is CC0."),
    "kegg": Reference(
        _kegg,
        "--pathways",
        "KEGG's API is for academic use only (https://www.kegg.jp/kegg/legal.html). It allows "
        "three calls a second, so this takes a few minutes.",
    ),
    "omnipath": Reference(
        partial(_one_file, OMNIPATH, "omnipath.tsv", read_network),
        "--network",
        "OmniPath's terms vary by resource (https://omnipathdb.org/info).",
    ),
    "1000g": Reference(_panel, "--ld", "The 1000 Genomes data are open."),
}


def fetch(name: str, ledger: Ledger | None = None) -> Path:
    """The path of a reference, downloaded unless it is in the cache."""
    check_choice("The name of a reference", name := name.lower(), tuple(CATALOGUE))
    reference = CATALOGUE[name]
    if (receipt := read_receipt(name)) is None:
        print(f"Downloading {name}. {reference.terms}", file=sys.stderr)
        try:
            write_receipt(name, *reference.get(folder_of(name)))
        except (DownloadError, OSError) as error:
            raise InputError(
                f"{name} could not be downloaded. {error}. Try again, or give a local file with "
                f"{reference.option}."
            ) from None
        return fetch(name, ledger)
    if ledger is not None:
        ledger.read.setdefault("downloads", {})[name] = receipt["release"]
    return folder_of(name) / receipt["path"]
