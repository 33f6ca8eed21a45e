import numpy as np
import pandas as pd
import pytest

import pathprior

N = 3000
NAMES = np.char.add("g", np.arange(N).astype(str))
SETS = {
    "causal": NAMES[100:1100:50],
    "overlapping": np.append(NAMES[100:700:50], NAMES[1111:1611:50]),
    "separate": NAMES[1705:2605:50],
    "one locus": np.append(NAMES[2700:2710], NAMES[13:613:50]),
}


@pytest.fixture(scope="module")
def table():
    z = np.random.default_rng(0).normal(size=N)
    z[np.isin(NAMES, [*SETS["causal"], *SETS["separate"]])] = np.linspace(3, 4, 38)
    z[2700:2710] = 6.0
    start = np.arange(N) * 60_000 + 1
    return pd.DataFrame({"gene": NAMES, "z": z, "chr": 1, "start": start, "end": start + 999})


def test_overlap_and_single_loci_are_told_from_distinct_signals(table):
    found = pathprior.scan(table, SETS).pathways.set_index("pathway")
    assert (found["p_value"] < 0.005).all()
    assert found.loc["overlapping", "p_conditional"] > 0.05
    assert found["group"].to_dict() == {name: name for name in SETS} | {"overlapping": "causal"}
    assert found.index[found["single_locus"]].tolist() == ["one locus"]
    assert found.loc["causal", "p_without_top_locus"] < 1e-10
    assert found.loc["separate", "n_loci"] >= 15
    assert set(found.loc["causal", "drivers"].split(", ")) <= set(SETS["causal"])


def test_conditioning_on_a_set_or_a_covariate(table):
    found = pathprior.scan(table, SETS, condition="Causal", top=0).pathways.set_index("pathway")
    assert found.loc["causal", "status"] == "conditioned on"
    assert found.loc["overlapping", "p_value"] > 0.05
    marks = table[["gene"]].assign(mark=table["gene"].isin(SETS["separate"]) * 1)
    found = pathprior.scan(table, SETS, condition=[marks], top=0).pathways.set_index("pathway")
    assert found.loc["separate", "p_value"] > 0.05 > found.loc["causal", "p_value"]
    with pytest.raises(pathprior.InputError, match="neither a file nor one of the sets"):
        pathprior.scan(table, SETS, condition="nothing")
