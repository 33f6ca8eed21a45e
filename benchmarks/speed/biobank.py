"""Selection in 5,000 people by 500,000 SNPs, with its screening beside PLINK 2's regression."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bed_reader import open_bed

from benchmarks.harness import Row
from benchmarks.speed._shared import cold_and_warm, command, memory, program

PEOPLE, SNPS, BLOCK = 5000, 500_000, 10_000


def write_study(folder: Path) -> None:
    """Unlinked SNPs, ten of them causal, with 25 in each gene."""
    rng = np.random.default_rng(13)
    calls = np.array([0, 2, 2, 3], np.uint8)[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3]
    no_missing = (calls << np.arange(0, 8, 2)).sum(axis=1).astype(np.uint8)
    with (folder / "study.bed").open("wb") as file:
        file.write(b"\x6c\x1b\x01")
        for _ in range(SNPS // BLOCK):
            file.write(no_missing[rng.integers(256, size=BLOCK * PEOPLE // 4, dtype=np.uint8)])
    chrom, rank = np.divmod(np.arange(SNPS), SNPS // 20)
    snps = pd.DataFrame({"chrom": chrom + 1, "snp": range(SNPS), "cm": 0, "pos": 1 + 2000 * rank})
    snps.assign(a="A", b="G").to_csv(folder / "study.bim", sep="\t", header=False, index=False)
    genes = snps[::25].assign(
        gene=lambda d: d["snp"], start=lambda d: d["pos"], end=lambda d: d["pos"] + 48_000
    )
    genes[["gene", "chrom", "start", "end"]].to_csv(folder / "genes.tsv", sep="\t", index=False)
    (folder / "study.fam").write_text("".join(f"{i + 1} {i + 1} 0 0 0 -9\n" for i in range(PEOPLE)))
    causal = open_bed(folder / "study.bed").read(np.s_[:, :: SNPS // 10])
    liability = 0.2 * (causal - 1).sum(axis=1) + rng.normal(size=PEOPLE)
    ids = 1 + np.arange(PEOPLE)
    table = pd.DataFrame({"FID": ids, "IID": ids, "case": 1 + (liability > 0), "level": liability})
    table.to_csv(folder / "pheno.tsv", sep="\t", index=False)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        write_study(folder := Path(scratch))
        for trait in ("case", "level"):
            shared = ["--pheno", folder / "pheno.tsv", "--pheno-name", trait]
            shared += ["--out", folder / trait]
            regression = ["--bfile", folder / "study", "--glm", "allow-no-covars"]
            plink = command([program("plink2"), *regression, *shared]).seconds
            line = ["select", folder / "study", "--genes", folder / "genes.tsv", *shared]
            cold, warm = cold_and_warm(line, repeats=1)
            timings = json.loads((folder / trait / "run.json").read_text())["timings"]
            ratio = timings["Reading genotypes"] / plink
            kind = "logistic" if trait == "case" else "linear"
            yield Row(f"Reading and screening, over PLINK 2's {kind} regression",
                      f"{ratio:.2f}× ({timings['Reading genotypes']:.1f} s against {plink:.1f} s; "
                      f"in all {warm.seconds:.0f} s warm, {cold.seconds:.0f} s cold)",
                      "at most 5×", ratio <= 5)  # fmt: skip
            yield memory("That run", max(cold.gigabytes, warm.gigabytes), 4)
