"""Comparators that take the SNPs of a pathway: minimum p, Gates-Simes, HYST and the aSPU tests."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import special

from pathprior.inference.runtime import numerics, worker_count

# From r² between two SNPs to the correlation of their p-values (Li and others 2011).
P_CORRELATION = np.polynomial.Polynomial([0.0, 0.6086, 0.2184, -0.2355, 1.201, -1.5659, 0.7723])
GENE_POWERS = (1, 2, 4, 8)
SUMMARY_POWERS, GENOTYPE_POWERS = (1, 2, 4, 8), (1, 2, 3, 4, 5, 6, 7, 8)  # and infinity

type Test = tuple[float, float]  # statistic, p-value


@dataclass
class PathwaySnps:
    """SNPs are listed gene by gene, and a SNP in two genes is listed twice.

    `blocks` are the diagonal blocks of their LD matrix; no gene is split between two. `genotypes`
    (people by SNPs) and `trait` are needed only by aSPUpath.
    """

    z: np.ndarray
    gene_sizes: np.ndarray
    blocks: list[np.ndarray]
    signed: bool = True
    genotypes: np.ndarray | None = None
    trait: np.ndarray | None = None
    square_ld: bool = True  # GATES as published. The aSPU package gives it r in place of r².

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.gene_sizes) - self.gene_sizes

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's block, and where in that block it starts."""
        bounds = np.cumsum([0] + [len(block) for block in self.blocks])
        block = np.searchsorted(bounds, self.starts, side="right") - 1
        return block, self.starts - bounds[block]

    @cached_property
    def gates(self) -> tuple[np.ndarray, np.ndarray]:
        """Each gene's GATES p-value, and the place of its key SNP within the block."""
        p, found = 2.0 * special.ndtr(-np.abs(self.z)), []
        for start, size, block, offset in zip(
            self.starts, self.gene_sizes, *self.places, strict=True
        ):
            order = np.argsort(p[start : start + size], kind="stable")
            ld = self.blocks[block][np.ix_(offset + order, offset + order)]
            value, rank = _gates(p[start + order], ld**2 if self.square_ld else ld)
            found.append((max(value, 1e-300), offset + order[rank]))
        values, keys = zip(*found, strict=True)
        return np.array(values), np.array(keys)


def _effective_number(correlation: np.ndarray) -> float:
    values = np.linalg.eigvalsh(correlation)
    if values[0] < 0:
        values = values.clip(0.0) * values.size / values.clip(0.0).sum()
    return values.size - (values - 1.0).clip(0.0).sum()


def _gates(p: np.ndarray, ld: np.ndarray) -> tuple[float, int]:
    """Of sorted p-values. No term is below its own p-value, so the search can stop early."""
    correlation = P_CORRELATION(ld)
    total = _effective_number(correlation)
    best = total * p[0] / (_effective_number(correlation[:1, :1])), 0
    for rank in range(1, p.size):
        if p[rank] >= best[0]:
            break
        if total * p[rank] / (rank + 1) < best[0]:
            leading = _effective_number(correlation[: rank + 1, : rank + 1])
            best = min(best, (total * p[rank] / leading, rank))
    return best


def minimum_p(pathway: PathwaySnps) -> Test:
    """Šidák's correction for the number of SNPs, which LD makes conservative."""
    smallest = max(2.0 * special.ndtr(-np.abs(pathway.z).max()), 1e-300)
    return smallest, -np.expm1(pathway.z.size * np.log1p(-min(smallest, 1.0 - 1e-16)))


def gates_simes(pathway: PathwaySnps) -> Test:
    p = np.sort(pathway.gates[0])
    return p[0], (p * p.size / np.arange(1, p.size + 1)).min()


def hyst(pathway: PathwaySnps) -> Test:
    (p, keys), blocks, dependence = pathway.gates, pathway.places[0], 0.0
    for block in np.flatnonzero(np.bincount(blocks) > 1):
        chosen = keys[blocks == block]
        r = np.triu(np.abs(pathway.blocks[block][np.ix_(chosen, chosen)]), 1)
        dependence += (r * (3.25 + 0.75 * r)).sum()
    scale, statistic = 1.0 + dependence / (2.0 * p.size), -2.0 * np.log(p).sum()
    return statistic, special.chdtrc(2.0 * p.size / scale, statistic / scale)


def power_p_values(scores: np.ndarray, pathway: PathwaySnps, powers: tuple[int, ...]) -> np.ndarray:
    """Monte Carlo p-values of each sum of powered scores, for the data (column 0) and each draw."""
    sizes = pathway.gene_sizes
    averaging = (np.repeat(np.eye(sizes.size), sizes, axis=1) / sizes[:, None]).astype(scores.dtype)
    scores = scores / np.abs(scores[:, 1:]).max()  # keeps the powers within range
    by_gene, powered = [], scores
    for power in range(1, powers[-1] + 1):
        if power in powers:
            mean = averaging @ powered
            by_gene.append(np.copysign(np.abs(mean) ** (1.0 / power), mean))
        powered = powered * scores
    by_gene.append(np.maximum.reduceat(np.abs(scores), pathway.starts))
    sums, powered = [], np.array(by_gene, float)
    for _ in GENE_POWERS:  # each is twice the last
        sums.append(np.abs(powered.sum(axis=1)))
        powered = powered * powered
    statistics = np.concatenate(sums)
    order, counts = np.argsort(-statistics, axis=1), np.empty_like(statistics)
    np.put_along_axis(counts, order, np.arange(1.0, order.shape[1] + 1), axis=1)
    return counts / order.shape[1]


def _adaptive(p: np.ndarray) -> Test:
    least = p.min(axis=0)
    return least[0], np.mean(least <= least[0])


def null_scores(pathway: PathwaySnps, draws: int, rng: np.random.Generator) -> np.ndarray:
    """The z-scores, and draws of them under the null."""
    parts = []
    for block in pathway.blocks:
        values, vectors = np.linalg.eigh(block)
        root = (vectors * np.sqrt(values.clip(0.0)))[:, values > 1e-6].astype(np.float32)
        parts.append(root @ rng.standard_normal((root.shape[1], draws), np.float32))
    scores = np.column_stack([pathway.z.astype(np.float32), np.vstack(parts)])
    return scores if pathway.signed else np.abs(scores)


def aspuspath(pathway: PathwaySnps, draws: int, rng: np.random.Generator) -> Test:
    """Kwak and Pan (2016), from summary statistics."""
    return _adaptive(power_p_values(null_scores(pathway, draws, rng), pathway, SUMMARY_POWERS))


def aspupath(pathway: PathwaySnps, draws: int, rng: np.random.Generator) -> Test:
    """Pan, Kwak and Wei (2015), from genotypes, by permutation."""
    if pathway.genotypes is None or pathway.trait is None:
        raise ValueError("aSPUpath needs genotypes and a trait")
    residual = (pathway.trait - pathway.trait.mean()).astype(np.float32)
    shuffled = rng.permuted(np.tile(residual, (draws, 1)), axis=1)
    scores = pathway.genotypes.T @ np.vstack([residual, shuffled]).T
    return _adaptive(power_p_values(scores, pathway, GENOTYPE_POWERS))


EXACT = {"minp": minimum_p, "gates-simes": gates_simes, "hyst": hyst}
SIMULATED = {"aspuspath": aspuspath, "aspupath": aspupath}


def run_snp_tests(
    pathways: Iterable[Callable[[], PathwaySnps]],
    methods: list[str],
    draws: int = 1000,
    seed: int = 0,
) -> dict[str, pd.DataFrame]:
    """`statistic` and `p_value` of each pathway under each method.

    Each pathway comes as a function that builds it, so that few LD matrices are held at once.
    """

    def test(number: int, build: Callable[[], PathwaySnps]) -> list[Test]:
        pathway, rng = build(), partial(np.random.default_rng, [seed, number])
        return [
            EXACT[m](pathway) if m in EXACT else SIMULATED[m](pathway, draws, rng())
            for m in methods
        ]

    with numerics(), ThreadPoolExecutor(worker_count()) as pool:
        results = np.array(list(pool.map(lambda pair: test(*pair), enumerate(pathways))), float)
    columns = ["statistic", "p_value"]
    return {
        method: pd.DataFrame(results[:, i], columns=columns) for i, method in enumerate(methods)
    }
