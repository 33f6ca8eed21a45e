"""The methods that the papers compare with. Each gives a table of `statistic` and `p_value`."""

from pathprior.comparators.gene_level import gsea, mean_shift, storey_q_values, two_stage
from pathprior.comparators.power import power_at, roc_curve
from pathprior.comparators.regression import lasso, stepwise
from pathprior.comparators.snp_level import PathwaySnps, run_snp_tests

__all__ = [
    "PathwaySnps",
    "gsea",
    "lasso",
    "mean_shift",
    "power_at",
    "roc_curve",
    "run_snp_tests",
    "stepwise",
    "storey_q_values",
    "two_stage",
]
