from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import assert_within_error
from scipy import sparse, stats

import pathprior
from pathprior import comparators
from pathprior.analyses.simulate import SCENARIOS
from pathprior.cli import main
from pathprior.comparators import PathwaySnps, snp_level
from pathprior.simulators.case_control import Design
from pathprior.simulators.selection import simulate_selection


@pytest.fixture(scope="module")
def kegg9(data):
    snps, genes, ld = (
        pd.read_csv(data / f"aspu/kegg9_{n}.tsv.gz", sep="\t") for n in ("snps", "genes", "ld")
    )
    inside = {
        g.gene: np.flatnonzero((snps["chrom"] == g.chrom) & snps["pos"].between(g.start, g.end))
        for g in genes.itertuples()
    }
    inside = {gene: rows for gene, rows in inside.items() if rows.size}
    rows = np.concatenate(list(inside.values()))
    blocks = [ld.iloc[:, 1:].to_numpy()[np.ix_(rows, rows)]]
    sizes, z = (
        np.array([r.size for r in inside.values()]),
        stats.norm.isf(snps["p"].to_numpy()[rows] / 2),
    )
    expected = pd.read_csv(data / "aspu/expected.tsv", sep="\t")
    return (
        PathwaySnps(z, sizes, blocks, signed=False, square_ld=False),
        list(inside),
        expected,
        snps["chrom"].to_numpy()[rows],
    )


def test_gates_and_hyst_match_the_aspu_package(kegg9):
    pathway, names, expected, _ = kegg9
    genes = expected.query("test == 'GATES2' and source == 'aSPU_1.50'").set_index("statistic")["p"]
    for name, value in zip(names, pathway.gates[0], strict=True):
        # CEL has an eigenvalue of zero, whose rounded sign moves it.
        assert value == pytest.approx(genes[name], rel=0.003 if name == "CEL" else 1e-6)
    assert snp_level.gates_simes(pathway)[1] == pytest.approx(0.001675810413, rel=1e-6)
    corrected = expected.query("setting == 'key_snp_corrected'")["p"].item()
    assert snp_level.hyst(pathway)[1] == pytest.approx(corrected, rel=0.001)


def test_aspuspath_matches_the_reference(kegg9):
    pathway, _, expected, chrom = kegg9
    reference = expected.query("setting == 'no_prune;draws=200000'").set_index("statistic")["p"]
    # The package draws each chromosome apart.
    pathway = replace(pathway, blocks=[pathway.blocks[0] * (chrom[:, None] == chrom)])
    scores = snp_level.null_scores(pathway, 40_000, np.random.default_rng(0))
    ours = snp_level.power_p_values(scores, pathway, snp_level.SUMMARY_POWERS)
    names = [f"SPUsPath{a},{b}" for b in (1, 2, 4, 8) for a in (1, 2, 4, 8, "Inf")]
    wanted = reference[[*names, "aSPUsPath"]].to_numpy()
    found = np.append(ours[:, 0], np.mean(ours.min(axis=0) <= ours[:, 0].min()))
    assert_within_error(found, wanted, np.sqrt(wanted * (1 - wanted) * (1 / 40_000 + 1 / 200_000)))


def test_with_independent_snps_gates_is_simes_and_hyst_is_fisher():
    p = np.array([0.3, 0.01, 0.012, 0.9, 0.04])
    pathway = PathwaySnps(stats.norm.isf(p / 2), np.array([4, 1]), [np.eye(5)])
    np.testing.assert_allclose(
        pathway.gates[0], [0.024, 0.04], rtol=0.06
    )  # the diagonal maps to 0.999
    fisher = stats.combine_pvalues(pathway.gates[0]).pvalue
    assert snp_level.hyst(pathway)[1] == pytest.approx(fisher)
    assert snp_level.minimum_p(pathway)[1] == pytest.approx(1 - 0.99**5)


def test_the_monte_carlo_tests_are_calibrated():
    design, n = Design(cases=100, controls=100, snps=(4,) * 20), 400

    def build(seed):
        replicate = design.replicate(np.random.default_rng(seed), associated=False)
        blocks = [np.corrcoef(gene.T) for gene in np.split(replicate.genotypes, 20, axis=1)]
        return PathwaySnps(replicate.z_scores(), np.full(20, 4), blocks, True, *replicate)

    builders = [lambda seed=seed: build(seed) for seed in range(n)]
    for table in comparators.run_snp_tests(builders, ["aspupath", "aspuspath"], draws=199).values():
        assert_within_error((table["p_value"] <= 0.2).mean(), 0.2, np.sqrt(0.16 / n))


def test_gene_level_comparators():
    p = np.concatenate([np.full(20, 1e-9), np.linspace(0.01, 1, 180)])
    sets = sparse.csr_array(1.0 * np.isin(np.arange(200), range(10, 40))[None])
    exact = stats.fisher_exact([[10, 20], [10, 160]], alternative="greater").pvalue
    assert comparators.two_stage(p, sets)["p_value"][0] == pytest.approx(exact)
    scores = stats.zscore(-np.log(p))
    shift = comparators.mean_shift(scores, sets, np.zeros(1))["statistic"][0]
    assert shift == pytest.approx(stats.pearsonr(scores, sets.toarray()[0])[0] * np.sqrt(200))
    assert (
        comparators.gsea(scores + np.linspace(1e-3, 0, 200), sets, False, 100)["p_value"][0] < 0.02
    )


def test_regression_comparators_put_causal_snps_first():
    study = simulate_selection(np.random.default_rng(0), 0.9, people=2000, n_snps=100, n_genes=10)
    for method in (comparators.lasso, comparators.stepwise):
        first = method(study.counts, study.liability)["statistic"].nlargest(20).index
        assert study.causal[first].sum() >= 9


def test_power_allows_for_ties():
    truth = np.arange(200) < 100
    assert comparators.power_at(np.ones(200), truth)[0] == pytest.approx(0.05)
    assert comparators.power_at(np.arange(200.0), truth)[0] == 1.0


def test_the_case_control_design_has_its_ld_and_its_effects():
    rng = np.random.default_rng(0)
    z = np.array([Design().replicate(rng).z_scores() for _ in range(60)])
    assert_within_error(z[:, 100:].mean(), 0.0, 1.3 / np.sqrt(6000))
    assert_within_error(np.mean(z[:, 100::10] * z[:, 101::10]), 0.215, 1.0 / np.sqrt(600))
    assert z[:, :10].mean() > 0.5


def test_compare_on_a_simulation(tmp_path):
    main(["simulate", "effect-1.25", "--replicates=30", f"--out={tmp_path}/study"])
    methods = "directional,no-graph,rewired,mean-shift,minp,gates-simes,hyst,aspuspath"
    main(
        [
            "compare",
            f"{tmp_path}/study",
            f"--methods={methods}",
            "--model=directional",
            f"--out={tmp_path}/c",
        ]
    )
    result = pathprior.load(tmp_path / "c")
    auc = result.methods.set_index("method")["auc"]
    assert auc["directional"] > 0.95 > auc["minp"]
    causal = result.pathways.query("associated").groupby("method")["log_bf_for_graph"].mean()
    assert (causal[["no-graph", "rewired"]] > 0).all()


def test_compare_on_genotypes_calibrates_thresholds():
    study = simulate_selection(np.random.default_rng(0), 0.8, people=900, n_snps=200, n_genes=40)
    inputs = study.inputs()
    z = np.corrcoef(study.counts.T, study.status)[-1, :-1] * np.sqrt(900)
    sets = {f"set {i}": [f"g{j}" for j in range(5 * i, 5 * i + 5)] for i in range(8)}
    stats_table = inputs["genotypes"].variants.assign(z=z)
    result = pathprior.compare(
        stats_table, sets, methods="aspupath,hyst", permutations=25, draws=200, **inputs
    )
    assert result.methods["calibrated_threshold"].between(0.01, 0.15).all()
    assert (result.methods["n_significant"] > 0).all()


@pytest.mark.parametrize(
    "scenario", ["enrich-weak", "select-h30-dominant", "panel-large-locus", "panel-pathway"]
)
def test_scenarios_are_seeded_and_write_files(tmp_path, scenario):
    assert scenario in SCENARIOS
    inputs = simulate_selection(np.random.default_rng(0), people=100).inputs()
    sets = {"a": [f"g{i}" for i in range(12)]}
    options = (
        {"ld": inputs["genotypes"], "genes": inputs["genes"], "pathways": sets}
        if "panel" in scenario
        else {}
    )
    files = [pathprior.simulate(scenario, **options).save(tmp_path / name) for name in "ab"]
    name = "pheno" if "select" in scenario else "stats"
    first, second = (pd.read_csv(written[name], sep="\t") for written in files)
    assert len(first) >= 300
    assert first.equals(second)
