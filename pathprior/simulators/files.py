"""Writing a simulation's inputs as the files that a real study would have."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import to_bed
from xopen import xopen

from pathprior.readers.genotypes import Genotypes

NAMES = {"stats": "stats.tsv.gz", "pathways": "pathways.gmt", "genotypes": "genotypes.bed"}


def write_gmt(sets: dict[str, list[str]], path: Path) -> None:
    lines = ("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    path.write_text("".join(lines), encoding="utf-8")


def write_plink(genotypes: Genotypes, path: Path) -> None:
    variants, people = genotypes.variants, genotypes.people
    columns = {
        "sid": "snp",
        "chromosome": "chrom",
        "allele_1": "effect_allele",
        "allele_2": "other_allele",
    }
    properties = {name: variants[column].astype(str).tolist() for name, column in columns.items()}
    properties |= {"bp_position": variants["pos"].tolist()}
    properties |= {"fid": people["FID"].tolist(), "iid": people["IID"].tolist()}
    to_bed(path, genotypes.read(np.arange(len(people)), np.arange(len(variants))), properties)


def write_inputs(inputs: dict[str, Any], directory: Path) -> dict[str, Path]:
    """Each argument that is data goes in a file of its name. Returns those files."""
    paths = {}
    for name, value in inputs.items():
        path = directory / NAMES.get(name, f"{name}.tsv")
        if name == "pathways" and isinstance(value, pd.DataFrame):
            value = value.groupby("pathway")["gene"].agg(list).to_dict()
        elif hasattr(value, "edges"):
            value = pd.DataFrame(list(value.edges), columns=["source", "target"])
        if isinstance(value, dict):
            write_gmt(value, path)
        elif isinstance(value, Genotypes):
            write_plink(value, path)
        elif isinstance(value, pd.DataFrame):
            with xopen(path, "wb") as file:
                value.to_csv(file, sep="\t", index=False)
        else:
            continue
        paths[name] = path
    return paths
