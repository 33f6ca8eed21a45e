"""One table, saved as people save it, gives one result."""

import bz2
import csv
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from pathprior import InputError, read_sumstats
from pathprior.ledger import Ledger
from pathprior.readers.covariates import read_covariates
from pathprior.readers.gene_ids import GeneIndex

CLEAN = pd.DataFrame(
    {
        "SNP": ["rs1", "rs2", "rs3", "rs4"],
        "CHR": ["1", "2", "X", "X"],
        "BP": [1_234_567, 52, 3000, 3001],
        "A1": ["A", "T", "C", "G"],
        "A2": ["G", "TA", "T", "T"],
        "BETA": [0.5, -0.25, 0.125, np.nan],
        "P": [1e-9, 0.5, 0.04, 0.3],
    }
)
TSV = CLEAN.to_csv(sep="\t", index=False, na_rep="NA")
EXPECTED = read_sumstats(CLEAN)


def read(tmp_path, content, name="gwas.txt", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_sumstats(path, **options)


def assert_clean(table):
    assert_frame_equal(table.astype(object), EXPECTED.astype(object))


def test_the_clean_table():
    assert EXPECTED["pos"].tolist() == [1_234_567, 52, 3000]
    np.testing.assert_allclose(EXPECTED["z"], [6.109410, -0.674490, 2.053749], atol=1e-6)


VARIANTS = {
    "windows": "\ufeff" + TSV.replace("\n", "\r\n"),
    "old mac": TSV.replace("\n", "\r"),
    "european": CLEAN.to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": CLEAN.to_csv(decimal=",", index=False),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded": CLEAN.to_string(index=False),
    "comma and space": TSV.replace("\t", ", "),
    "tabs in the header only": TSV.replace("\t", " ").replace(" ", "\t", 6),
    "title and blank rows": "Table 1: SNP results, all\n\n" + TSV.replace("rs2", "\t\t\t\n\nrs2"),
    "comments": "##source=x\n# a note\n#" + TSV,
    "lower case": TSV.lower().replace("\tna", "\tNA"),
    "chr prefix": TSV.replace("\t1\t", "\tchr1\t").replace("\tX\t", "\t23\t"),
    "row names of R": TSV.replace("\nrs", "\n7\trs"),
    "trailing tabs": TSV.replace("\n", "\t\n"),
    "repeated header": TSV.replace("rs3", TSV.splitlines()[0] + "\nrs3"),
    "grouped digits": TSV.replace("1234567", "1,234,567").replace("3000", "3,000"),
    "typographic minus": TSV.replace("-0.25", "\N{MINUS SIGN}0.25"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants(tmp_path, variant):
    assert_clean(read(tmp_path, VARIANTS[variant]))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(tmp_path, suffix, module):
    assert_clean(read(tmp_path, module.compress(TSV.encode()), f"gwas.{suffix}"))


def test_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "gwas.zip", "w") as archive:
        archive.writestr("inner.tsv", TSV)
    assert_clean(read_sumstats(tmp_path / "gwas.zip"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.permutations(list(CLEAN)),
    st.sampled_from(["\t", ",", ";", " ", "|"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["NA", "#NA", "nan", "."]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_any_layout(tmp_path_factory, order, separator, end, case, missing, quoting):
    table = CLEAN[order].rename(columns=case)
    text = table.to_csv(
        sep=separator, lineterminator=end, na_rep=missing, quoting=quoting, index=False
    )
    assert_clean(read(tmp_path_factory.getbasetemp(), text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TSV.replace("0.04", "high"), "'high' .*row 3.* not a number"),
        (TSV.replace("0.04", "8.2"), "not a p-value.*-log10 p"),
        (TSV.replace("3000", "30.5"), "not a whole number"),
        (TSV.replace("\t", " ").replace(" -0.25", ""), "line 3 has 6 fields"),
        (TSV.replace("\t", ",").replace("0.125", "0,125"), "line 4 has 8 fields"),
        (TSV.replace("BETA", "P"), "two different columns 'P'"),
        (TSV.encode("utf-16"), "not UTF-8"),
        (gzip.compress(TSV.encode())[:-20], "cut short"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_unusual_headings_can_be_named(tmp_path):
    assert_clean(read(tmp_path, TSV.replace("\tP\n", "\tP.meta\n"), columns={"p": "p.meta"}))


def test_a_comma_that_may_group_thousands_is_not_guessed():
    with pytest.raises(InputError, match=r"'1,250' .* thousands comma"):
        read_sumstats(pd.DataFrame({"SNP": ["a", "b"], "BETA": ["1,250", "320"], "SE": [900, 800]}))


def test_columns_of_names_are_not_covariates():
    index = GeneIndex(pd.DataFrame({"gene": ["1", "2"], "symbol": ["A", "B"]}))
    table = pd.DataFrame({"gene": ["B", "A"], "entrez": [2, 1], "note": "text", "gc": [0.4, 0.6]})
    assert read_covariates(table, index, Ledger()).to_dict("list") == {"gc": [0.6, 0.4]}
