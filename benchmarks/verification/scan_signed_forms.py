"""The signed forms with a panel, on null phenotypes simulated from real genotypes."""

from collections.abc import Iterator

import numpy as np

import pathprior
from benchmarks.harness import Row
from benchmarks.verification._shared import false_positives, kegg, locations, panel
from pathprior.simulators.panel_traits import traits_on_panel

FORMS = {
    "directional": ({"model": "directional"}, 20),
    "directional, self-contained": ({"model": "directional", "null": "self-contained"}, 20),
    "published": ({"model": "published"}, 6),
}


def run() -> Iterator[Row]:
    halves = [panel().of_people(np.arange(half, 343, 2)) for half in (0, 1)]
    for design, (study, reference) in {"same people": [panel()] * 2, "other half": halves}.items():
        for name, (options, replicates) in FORMS.items():
            p_values = [
                pathprior.scan(gwas, kegg(), genes=locations(), ld=reference, top=0, **options)
                .pathways["p_value"].dropna().to_numpy()
                for gwas in traits_on_panel(study, "null", replicates)
            ]  # fmt: skip
            measured, valid = false_positives(p_values)
            yield Row(f"{name}; panel of the {design}", measured, "0.05; 0.001", valid)
