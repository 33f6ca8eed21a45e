import json

import arviz as az
import numpy as np
import pandas as pd
import pytest
from builders import gwas_of

import pathprior
from pathprior.cli import main


def kegg_scan(data, gwas, **options):
    return pathprior.scan(
        data / f"gwas/{gwas}.grch37.tsv.gz",
        options.pop("pathways", data / "pathways/kegg_kgml"),
        genes=data / "genes/NCBI37.3.gene.loc",
        top=0,
        **options,
    )


def test_a_random_phenotype_gives_nothing(data):
    p = kegg_scan(data, "null_random_phenotype").pathways["p_value"].dropna()
    assert len(p) > 300
    assert p.min() > 0.05 / len(p)
    assert (p < 0.05).mean() <= 0.05


def test_breast_cancer_gives_cancer_pathways(data):
    top = kegg_scan(data, "breast_cancer_bcac2017").pathways.head(4)
    assert (
        top["pathway"].str.match("hsa052|hsa0152").all()
    )  # cancers, and resistance to their drugs
    assert (top["q_value"] < 0.05).all()


def test_the_sampler_converges_on_a_large_kegg_graph(data):
    mapk = data / "pathways/kegg_kgml/hsa04010.xml"
    result = kegg_scan(data, "breast_cancer_bcac2017", pathways=mapk, model="published")
    assert result.pathways["n_genes"][0] >= 200
    r_hat = az.rhat(result.fit("hsa04010"))
    assert max(float(values.max()) for values in r_hat.data_vars.values()) < 1.05


@pytest.mark.parametrize("case", range(8))
def test_published_evidence_matches_brute_force_through_the_command(data, tmp_path, case):
    case = json.loads((data.parent / "reference/published_evidence.json").read_text())[case]
    gwas, genes = gwas_of([np.array(z) for z in case["z"]])
    edges = [(f"g{i}", f"g{j}", sign) for i, j, sign in case["edges"]]
    tables = {"gwas": gwas, "genes": genes}
    tables["edges"] = pd.DataFrame(edges, columns=["source", "target", "sign"])
    for name, table in tables.items():
        table.to_csv(tmp_path / name, sep="\t", index=False)
    (tmp_path / "set.gmt").write_text("\t".join(["set", "", *genes["gene"]]))
    main(
        f"scan {tmp_path}/gwas --genes {tmp_path}/genes --pathways {tmp_path}/set.gmt --network "
        f"{tmp_path}/edges --model published --rho {case['rho']} --out {tmp_path}/out".split()
    )
    row = pathprior.load(tmp_path / "out").pathways.iloc[0]
    assert row["log_bf"] == pytest.approx(case["log_bf"], abs=0.1)
    assert row["prob_null"] == pytest.approx(1 / (1 + np.exp(row["log_bf"])))
