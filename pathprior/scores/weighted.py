"""Gene scores as weighted sums of z-scores, as in a TWAS."""

import numpy as np
import pandas as pd

from pathprior.errors import InputError, examples
from pathprior.ledger import Ledger
from pathprior.readers.gene_ids import GeneIndex
from pathprior.scores import panel_moments
from pathprior.scores.alleles import minor_allele_sign, orientation
from pathprior.scores.gene_scores import GeneScores, size_covariates
from pathprior.scores.mapping import Spans
from pathprior.scores.neighbours import Neighbours
from pathprior.scores.panel import Panel
from pathprior.scores.signed import ar1_moments


def weighted_scores(
    snps: pd.DataFrame,
    index: GeneIndex,
    weights: pd.DataFrame,
    panel: Panel | None,
    rho: float | None,
    ledger: Ledger,
) -> GeneScores:
    """Weights are per allele. Where frequencies are known they are scaled by the genotype's SD."""
    if "snp" not in snps or "effect_allele" not in snps:
        raise InputError("--snp-weights needs statistics with SNP ids and effect alleles.")
    snps = snps.assign(sign=minor_allele_sign(snps) if "frequency" in snps else 1.0)
    if panel is not None:
        matched = panel.match(snps, True, ledger)
        frequency = panel.variants["frequency"].to_numpy()[matched["variant"]]
        snps = snps.iloc[matched["row"]].assign(
            sign=matched["sign"].to_numpy(),
            variant=matched["variant"].to_numpy(),
            frequency=frequency,
        )
    named = snps.drop_duplicates("snp", keep=False).reset_index(drop=True)
    rows = pd.Index(named["snp"]).get_indexer(weights["snp"])
    owners = index.find(weights["gene"])
    found = (rows >= 0) & (owners >= 0)
    terms = named.iloc[rows[found]].assign(gene=owners[found])
    terms["weight"] = orientation(weights[found], terms)[0] * weights["weight"].to_numpy()[found]
    if "frequency" in terms:
        terms["weight"] *= np.sqrt(2.0 * terms["frequency"] * (1.0 - terms["frequency"]))
    terms = terms[terms["weight"].abs() > 0].sort_values(["gene", "place", "weight"])
    ledger.drop("SNP weights whose gene, SNP or alleles were not found", len(weights) - len(terms))
    if terms.empty:
        raise InputError(
            f"No SNP weight ({examples(weights['gene'] + ' ' + weights['snp'])}) matches a gene "
            f"({examples(index.genes['gene'])}) and a SNP ({examples(snps['snp'])})."
        )

    scored, first, sizes = np.unique(terms["gene"], return_index=True, return_counts=True)
    genes = index.genes.iloc[scored].reset_index(drop=True).assign(n_snps=sizes)
    spans = Spans(first, first + sizes)
    z, weight = (terms[name].to_numpy() * terms["sign"].to_numpy() for name in ("z", "weight"))
    weight /= spans.reduce(np.maximum, np.abs(weight)).repeat(sizes)
    between = None
    if panel is None:
        rho = float(ar1_moments(z, spans).empirical_rho()) if rho is None else rho
        variance = spans.reduce(np.add, weight * (2.0 * _decayed(weight, spans, rho) - weight))
    else:
        variants = terms["variant"].to_numpy()
        variance, between = panel_moments.sum_moments(panel, variants, genes, spans, weight)
    genes["score"] = spans.reduce(np.add, weight * z) / np.sqrt(variance)
    correlation = None if between is None else lambda i, j: between[i, j]
    return GeneScores(
        genes, size_covariates(genes), Neighbours.of(genes, None, between), correlation
    )


def _decayed(weights: np.ndarray, spans: Spans, rho: float) -> np.ndarray:
    """For each SNP, Σ ρ^lag · weight over it and the earlier SNPs of its gene."""
    totals = weights.copy()
    for rank in range(1, spans.sizes.max()):
        rows = spans.first[spans.sizes > rank] + rank
        totals[rows] += rho * totals[rows - 1]
    return totals
