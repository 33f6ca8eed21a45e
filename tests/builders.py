"""Small inputs, and comparisons whose tolerance is the Monte Carlo error."""

import arviz as az
import numpy as np
import pandas as pd
from bed_reader import to_bed

from pathprior.models.gene_data import Ar1Moments, SnpPathway
from pathprior.scores.mapping import Spans
from pathprior.scores.signed import ar1_moments

# A correct estimate is this many standard errors off about once in 100,000 comparisons.
SIGMAS = 4.5

# A frustrated triangle, a square with two negative edges, and a gene with no edge.
EDGES = [(0, 1, 1), (1, 2, 1), (0, 2, -1), (2, 3, 1), (3, 4, -1), (4, 1, -1)]


def adjacency(edges, size):
    matrix = np.zeros((size, size))
    for i, j, sign in edges:
        matrix[i, j] = matrix[j, i] = sign
    return matrix


def snp_pathway(z_by_gene, edges, rho=0.4, width=None):
    width = width or len(z_by_gene)
    stops = np.cumsum([len(z) for z in z_by_gene])
    moments = ar1_moments(np.concatenate(z_by_gene), Spans(np.append(0, stops[:-1]), stops))
    padded = Ar1Moments(*(np.pad(x, (0, width - len(x))) for x in moments))
    return SnpPathway(padded, adjacency(edges, width), padded.n_snps > 0, np.float64(rho))


def assert_within_error(estimate, expected, error):
    distance = np.abs(np.asarray(estimate) - expected) / error
    assert np.all(distance < SIGMAS), f"{estimate} is {distance} standard errors from {expected}"


def chain_mean(draws):
    """The mean of (chain, draw) values, and its Monte Carlo error."""
    draws = np.asarray(draws, float)
    return draws.mean(), float(az.mcse(draws))


def gwas_of(z_by_gene):
    """Summary statistics and gene locations in which gene i has the z-scores z_by_gene[i]."""
    starts = 1_000_000 * np.arange(1, len(z_by_gene) + 1)
    positions = [start + 10 * np.arange(len(z)) for start, z in zip(starts, z_by_gene, strict=True)]
    gwas = pd.DataFrame({"CHR": 1, "BP": np.concatenate(positions), "Z": np.concatenate(z_by_gene)})
    names = [f"g{i}" for i in range(len(starts))]
    return gwas, pd.DataFrame({"gene": names, "chrom": 1, "start": starts, "end": starts + 5000})


def write_plink(prefix, counts, positions, effect="A", other="G", chrom="1"):
    size = counts.shape[1]
    properties = {
        "iid": [f"p{i}" for i in range(len(counts))],
        "sid": [f"rs{j}" for j in range(size)],
        "chromosome": np.broadcast_to(chrom, size),
        "bp_position": positions,
        "allele_1": np.broadcast_to(effect, size),
        "allele_2": np.broadcast_to(other, size),
    }
    to_bed(f"{prefix}.bed", counts, properties=properties)
    return prefix
