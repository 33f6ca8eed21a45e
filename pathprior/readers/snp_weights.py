"""Weights of SNPs in genes, such as a model that predicts expression."""

import pandas as pd

from pathprior.ledger import Ledger
from pathprior.readers.tables import Source, open_table, text

ROLES = {
    "gene": "gene geneid symbol genename",
    "snp": "snp rsid snpid variant",
    "weight": "weight beta",
    "effect_allele": "effectallele effallele a1 ea alt",
    "other_allele": "otherallele refallele noneffectallele a2 nea ref",
}


def read_snp_weights(source: Source, ledger: Ledger) -> pd.DataFrame:
    table = open_table(source, ROLES, ledger)
    columns = table.find(ROLES)
    if not set(columns) >= set(ROLES) - {"other_allele"}:
        raise table.lacks("one of gene, snp, effect_allele and weight")
    rows = table.read(columns, 50_000_000)
    weights = rows.apply(text).assign(weight=table.numbers(rows["weight"]))
    for allele in weights.columns.intersection(["effect_allele", "other_allele"]):
        weights[allele] = weights[allele].str.upper()
    usable = weights.notna().all(axis=1) & weights["weight"].abs().between(1e-300, 1e300)
    ledger.drop("SNP weights that are missing or zero", (~usable).sum())
    return weights[usable]
