import re

import numpy as np
import pandas as pd
import pytest

import pathprior
from pathprior.cli import main
from pathprior.simulators.enrichment import annotated_genes

GENES = annotated_genes(np.random.default_rng(0), 1.0, n_genes=1000)
LINES = [f"{g.gene} {g.z / 2:.5f} 0.5 {'set' if g.annotated else 0}" for g in GENES.itertuples()]


def run(tmp_path, capsys, lines, *flags):
    (tmp_path / "in.dat").write_text("\n".join(lines))
    main(["bagse", "-d", str(tmp_path / "in.dat"), *flags])
    return capsys.readouterr().out


def test_layouts(tmp_path, capsys):
    out = run(tmp_path, capsys, LINES, "-fdr_level", "0.1", "-fdr_out", str(tmp_path / "fdr"))
    number = r" +-?\d\.\d{3}"
    assert re.fullmatch(
        rf" {{7}}Baseline {{12}}0({number}){{3}}\n {{8}}annot.1 {{10}}set({number}){{3}}"
        r"  \(p-value \d\.\d{3}e-\d\d\)\n", out
    )  # fmt: skip
    first = (tmp_path / "fdr").read_text().splitlines()[0]
    assert re.fullmatch(r" {13}g0 {9}set {3}\d\.\d{3}e[-+]\d\d {3}[01]", first)

    (tmp_path / "sets").write_text(
        GENES[["gene"]].assign(a=GENES["annotated"] * 1).to_csv(index=False)
    )
    plain = [line.rpartition(" ")[0] for line in LINES]
    additive = run(tmp_path, capsys, plain, "-a", str(tmp_path / "sets"))
    assert additive.split()[:5:4] == ["Intercept", "a.1"]
    assert additive.split()[5:8] == out.split()[7:10]


def test_a_header_and_missing_values_change_nothing(tmp_path, capsys):
    untidy = ["gene b se annot", *LINES, "", "lost NA 0.5 0"]
    untidy = [line.replace(" ", "\t") + "\t" for line in untidy]
    assert run(tmp_path, capsys, untidy) == run(tmp_path, capsys, LINES)


@pytest.mark.parametrize(
    ("lines", "flags", "message"),
    [
        ([line.replace(" 0.5 0", " 0.5 rest") for line in LINES], [], "no baseline category"),
        ([*LINES, "exact 1.0 0 0"], [], "not a positive standard error"),
        ([line for line in LINES if abs(float(line.split()[1])) > 1.1], [], "only significant"),
        (LINES, ["--load_zval"], "4 columns, but these flags need 3"),
    ],
)
def test_what_would_give_nan_is_refused(tmp_path, capsys, lines, flags, message):
    with pytest.raises(SystemExit, match=message):
        run(tmp_path, capsys, lines, *flags)


def test_a_study_with_no_signal_has_finite_intervals():
    null = GENES.assign(
        z=np.random.default_rng(1).normal(size=1000), annotated=GENES["annotated"] * 1
    )
    for model in ("identified", "published"):
        terms = pathprior.bagse(null[["gene", "z", "annotated"]], load_zval=True, model=model).terms
        assert np.isfinite(terms.iloc[:, 1:].to_numpy()).all()
        assert terms["p_value"][1] > 0.05


def test_published_reproduces_the_authors_program(data):
    expected = pd.read_csv(data / "bagse/expected.tsv", sep="\t").query(
        "source.str.startswith('cpp')"
    )
    cases = expected.groupby(["file", "input", "mode", "source"])
    assert len(cases) == 12
    for (name, kind, mode, source), rows in cases:
        table, annotations = pd.read_csv(data / "bagse" / name, sep=r"\s+", header=None), None
        if mode == "additive":
            annotations = data / "bagse/sample.additive_annot.dat.gz"
            if not name.startswith("sample"):
                annotations = pd.DataFrame({"Gene": table[0], "set1": table.pop(table.columns[-1])})
        result = pathprior.bagse(
            table, annotations, load_zval=kind == "z", load_pval=kind == "p", model="published",
            tolerance=float(source.removeprefix("cpp_tol")),
        )  # fmt: skip
        np.testing.assert_allclose(result.terms["log_odds"], rows["estimate"], atol=0.02)
        assert result.genes["significant"].sum() == pytest.approx(
            rows["rejected_fdr05"].iloc[0], rel=0.01
        )


def test_the_default_on_the_papers_expression_data(data):
    result = pathprior.bagse(data / "bagse/DP5_AllImmunePathway.bagse.dat.gz")
    np.testing.assert_allclose(result.terms.iloc[1, 1:4].astype(float), [1.3, 0.9, 1.7], atol=0.05)
    assert result.genes["significant"].sum() >= 1600
