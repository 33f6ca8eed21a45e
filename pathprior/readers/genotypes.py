"""Genotypes, for an LD panel or a study."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed
from numpy.typing import NDArray

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers.files import PathLike, existing_file
from pathprior.readers.genome import chromosomes
from pathprior.readers.tables import open_table, text

BIM = {"chrom": 0, "snp": 1, "pos": 3, "effect_allele": 4, "other_allele": 5}
NO_HEADER = {"": "(?!)"}


@dataclass
class Genotypes:
    name: str
    variants: pd.DataFrame  # snp, chrom, pos, effect_allele (the one counted), other_allele
    people: pd.DataFrame  # FID, IID
    fingerprint: str
    # Allele counts for (people, variants), both given as rows of their tables; NaN where missing.
    read: Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.float32]]

    def of_people(self, people: NDArray[np.intp]) -> "Genotypes":
        return Genotypes(
            self.name,
            self.variants,
            self.people.iloc[people].reset_index(drop=True),
            f"{self.fingerprint} {people.tolist()}",
            lambda rows, snps: self.read(people[rows], snps),
        )


def open_genotypes(source: PathLike | Genotypes, ledger: Ledger) -> Genotypes:
    """Open a PLINK 1 fileset, given its prefix or any of its files."""
    if isinstance(source, Genotypes):
        return source
    path = Path(source).expanduser()
    prefix = path.with_suffix("") if path.suffix in (".bed", ".bim", ".fam") else path
    bed, bim, fam = (existing_file(f"{prefix}.{suffix}") for suffix in ("bed", "bim", "fam"))
    variants, people = _read_bim(bim, ledger), _read_fam(fam, ledger)
    expected = 3 + len(variants) * -(-len(people) // 4)
    with bed.open("rb") as file:
        if file.read(3) != b"\x6c\x1b\x01":
            raise InputError(f"{bed} is not a PLINK .bed file. Make it with plink --make-bed.")
    if bed.stat().st_size != expected:
        raise InputError(
            f"{bed} has {bed.stat().st_size:,} bytes, but {len(people):,} people and "
            f"{len(variants):,} SNPs need {expected:,}. It is cut short, or its .bim or .fam "
            "belongs to another fileset."
        )
    reader = open_bed(bed, iid_count=len(people), sid_count=len(variants))
    fingerprint = ledger.add_input(bed) + ledger.checksums[str(bim)] + ledger.checksums[str(fam)]
    return Genotypes(
        str(prefix), variants, people, fingerprint, lambda rows, snps: reader.read((rows, snps))
    )


def _read_bim(path: Path, ledger: Ledger) -> pd.DataFrame:
    table = open_table(path, NO_HEADER, ledger)
    if len(table.headings) != 6:
        raise table.lacks("the six columns of a .bim file")
    rows = pd.concat(table.chunks(BIM), ignore_index=True)
    variants = pd.DataFrame({"snp": text(rows["snp"]), "chrom": chromosomes(rows["chrom"])})
    variants["pos"] = np.nan_to_num(table.numbers(rows["pos"], whole=True)).astype(int)
    for allele in ("effect_allele", "other_allele"):
        variants[allele] = text(rows[allele]).str.upper()
    return variants


def _read_fam(path: Path, ledger: Ledger) -> pd.DataFrame:
    table = open_table(path, NO_HEADER, ledger)
    if len(table.headings) < 2:
        raise table.lacks("the columns of a .fam file")
    return table.read({"FID": 0, "IID": 1}).apply(text)
