"""From a user's statistics to a score for each gene."""

from collections.abc import Mapping

from pathprior.errors import InputError
from pathprior.ledger import Ledger
from pathprior.readers.files import PathLike
from pathprior.readers.genotypes import open_genotypes
from pathprior.readers.locations import read_locations
from pathprior.readers.sumstats import snps_of
from pathprior.readers.sumstats_columns import ROLES
from pathprior.readers.tables import Source, open_table
from pathprior.scores.gene_scores import GeneScores
from pathprior.scores.mapping import order_snps, outside_mhc
from pathprior.scores.panel import Panel
from pathprior.scores.sign_free import sign_free_scores
from pathprior.scores.signed import signed_scores


def score_genes(
    stats: Source,
    genes: Source | None,
    ld: PathLike | None,
    *,
    signed: bool,
    competitive: bool,
    window: float,
    rho: float | None,
    columns: Mapping[str, str] | None,
    ledger: Ledger,
) -> GeneScores:
    if genes is None:
        raise InputError("SNP statistics need gene locations. Give them with --genes.")
    with ledger.stage("Reading statistics"):
        locations = read_locations(genes, ledger)
        panel = None if ld is None else Panel(open_genotypes(ld, ledger))
        snps = snps_of(open_table(stats, ROLES, ledger), columns, ledger, panel is not None)
    if "pos" not in snps:
        raise InputError(
            "The statistics lack chromosomes and positions. Name those columns with "
            "--columns chrom=HEADING,pos=HEADING."
        )
    with ledger.stage("Scoring genes"):
        if panel is not None:
            panel.check_build(snps)
        snps = order_snps(snps, competitive, ledger)
        if competitive:
            locations = outside_mhc(locations, ledger)
        margin = round(1000 * window)
        if signed:
            return signed_scores(snps, locations, margin, panel, rho, ledger)
        return sign_free_scores(snps, locations, margin, panel, ledger)
