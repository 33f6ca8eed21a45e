"""GWAS-VCF, in which one study's statistics stand where a person's genotypes would."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers.files import plain_name
from pathprior.readers.tables import Source, Table, open_table

FIXED = ("CHROM", "POS", "ID", "REF", "ALT")
FIELDS = ("ES", "SE", "LP", "AF")


def is_vcf(source: Source) -> bool:
    return (
        not isinstance(source, pd.DataFrame) and plain_name(Path(source)).suffix.lower() == ".vcf"
    )


class _Expanded(Table):
    """The fixed columns, then the study's fields."""

    def _raw_chunks(
        self, columns: Mapping[str, int], dtypes: Mapping[str, Any]
    ) -> Iterator[pd.DataFrame]:
        whole = replace(self, headings=[""] * 10)
        wanted = {str(i): i for i in (0, 1, 2, 3, 4, 8, 9)}
        for chunk in Table._raw_chunks(whole, wanted, {"8": "category", "9": str}):
            fields = pd.DataFrame(index=chunk.index, columns=range(5, 9), dtype=str)
            for layout, values in chunk[9].groupby(chunk[8]):
                parts = values.str.split(":", expand=True)
                for place, name in enumerate(str(layout).split(":")[: parts.shape[1]]):
                    if name in FIELDS:
                        fields.loc[values.index, 5 + FIELDS.index(name)] = parts[place]
            yield chunk[list(range(5))].join(fields)


def open_gwas_vcf(source: Source, ledger: Ledger) -> Table:
    table = open_table(source, {"": "chrom pos ref alt format"}, ledger)
    if len(table.headings) != 10 or not table.sample[8].str.contains("LP|ES").any():
        raise InputError(
            f"{table.name} is not a GWAS-VCF of one study, with the fields ES, SE and LP. "
            "Take one study out with bcftools view --samples."
        )
    return replace(_Expanded(**vars(table)), headings=[*FIXED, *FIELDS])
