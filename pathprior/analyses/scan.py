"""The pathway scan."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from pathprior.analyses import membership
from pathprior.analyses.gene_evidence import Scoring, score_genes, user_covariates
from pathprior.analyses.membership import TESTED, Membership
from pathprior.analyses.references import References
from pathprior.analyses.scan_posterior import leading_effects
from pathprior.analyses.scan_problem import ScanProblem
from pathprior.analyses.scan_result import ScanResult
from pathprior.errors import InputError, check_choice, check_range
from pathprior.inference.batching import BUCKETS, map_pathways
from pathprior.inference.mixture import PathwayTest
from pathprior.inference.multiplicity import null_probabilities, q_values
from pathprior.inference.pathway_fits import Form, assess
from pathprior.ledger import Ledger
from pathprior.models.gene_data import Ar1Moments
from pathprior.readers.files import PathLike
from pathprior.readers.gene_sets import SetSource
from pathprior.readers.genotypes import Genotypes
from pathprior.readers.network import NetworkSource
from pathprior.readers.tables import Source
from pathprior.results.folder import Contents, check_writable
from pathprior.scores.gene_scores import GeneScores
from pathprior.scores.neighbours import nearby_pairs

MODELS = ("competitive", "directional", "published")
# A panel measures the correlation of signed scores, so it needs less of a floor than a fitted one.
PANEL_EIGENVALUE_FLOOR = 0.25
SMALLEST_P = 1e-300


def scan(
    stats: Source,
    pathways: SetSource,
    *,
    genes: Source | None = None,
    network: NetworkSource | None = None,
    gene_ids: Source | None = None,
    ld: PathLike | Genotypes | None = None,
    model: Literal["competitive", "directional", "published"] = "competitive",
    null: Literal["competitive", "self-contained"] | None = None,
    rho: float | str | None = None,
    rho_prior: tuple[float, float] | None = None,
    snp_weights: Source | None = None,
    covariates: Source | None = None,
    window: float = 10.0,
    min_genes: int = 5,
    max_genes: int = 500,
    top: int = 10,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    progress: bool = False,
    out: PathLike | None = None,
) -> ScanResult:
    """Test each pathway for association with a trait.

    Parameters
    ----------
    stats
        GWAS summary statistics, unfiltered.
    pathways
        A GMT or KGML file, or a folder of them. In Python also a mapping from names to lists of
        genes or to networkx graphs, or a DataFrame of `pathway` and `gene`.
    genes
        Gene locations, on the build of the statistics.
    network
        An edge list with source, target and optionally sign and weight. Each set takes the edges
        among its genes.
    ld
        The prefix of a PLINK LD panel.
    model
        competitive needs no signs; directional uses them; published is the paper's model.
    null
        For the directional model: whether a pathway is compared with other genes (the default)
        or with no association at all.
    rho
        For signed models with no panel, the AR(1) correlation of SNPs: a number, empirical (the
        default), or sample (published model only).
    rho_prior
        The Beta prior of a sampled rho, as A,B. The default is flat.
    covariates
        A table of gene and numeric columns, to adjust gene scores for.
    window
        Kilobases on each side of a gene within which SNPs belong to it.
    min_genes
        Sets with fewer scored genes are not tested.
    max_genes
        Sets with more scored genes are not tested.
    top
        How many leading pathways get gene effects.
    columns
        Headings of the statistics that are not recognised, as ROLE=HEADING pairs.
    seed
        The seed of all Monte Carlo estimates.
    batch_size
        How many pathways are vmapped at once. It changes no result.
    progress
        Show progress on standard error.
    out
        A folder to save the result in.
    """
    options = dict(locals())
    ledger = Ledger(progress)
    form, competitive = _choose_form(model, null, ld is not None, rho, rho_prior)
    check_range("--window", window, 0, 5000)
    check_range("--min-genes", min_genes, 1, BUCKETS[-1])
    check_range("--max-genes", max_genes, min_genes, BUCKETS[-1])
    check_range("--top", top, 0, 1000)
    check_range("--seed", seed, 0, 2**32 - 1)
    check_range("--batch-size", 1 if batch_size is None else batch_size, 1, 4096)
    if covariates is not None and not competitive:
        raise InputError(
            "--covariates compares genes with each other. It needs a competitive null."
        )
    if snp_weights is not None and model != "directional":
        raise InputError("--snp-weights needs --model directional.")
    if out is not None:
        check_writable(out)

    references = References(pathways, genes, network, gene_ids, ld, snp_weights)
    with ledger.stage("Reading pathways"):
        sets, edges = references.sets, references.edges
    scoring = Scoring(model != "competitive", competitive, window, form.rho, columns)
    scores = score_genes(stats, references, scoring, ledger)
    if model == "published" and scores.arrays is None:
        raise InputError("The published model needs SNPs. For genes, use --model directional.")
    with ledger.stage("Building graphs"):
        index = references.index(scores.genes)
        if competitive:
            scores = scores.against_other_genes(user_covariates(covariates, index, ledger))
        elif ld is None and "z" not in scores.genes:
            ledger.warn(
                "LD is modelled as AR(1), which understates real LD: on a real GWAS, neither "
                "p_value nor prob_null holds. Give a panel with --ld."
            )
        table, members = membership.resolve(sets, index, (min_genes, max_genes), ledger)
        _mark_unfit(table, members, scores, form, competitive)
        tested = membership.tested_rows(table, sets.origin, ledger)
        members = members.take(tested)
        own = sets.edges.assign(set=pd.Index(tested).get_indexer(sets.edges["set"]))
        shared = None if edges is None else membership.gene_network(edges, index, ledger)
        graphs = membership.set_edges(members, own, shared, index)
        problem = _build_problem(form, members, scores, graphs, seed)

    with ledger.stage("Testing pathways") as advance:
        ranked = rank_pathways(problem, table.iloc[tested], batch_size, advance)
    ranking = ranked.index.to_numpy()
    tables = {
        "pathways": pd.concat([ranked, table[table["status"] != TESTED]], ignore_index=True),
        "genes": scores.table(),
        "effects": pd.DataFrame(
            columns=["pathway", "gene", "mean", "ci_low", "ci_high"], dtype=str
        ),
    }
    tables["pathways"] = tables["pathways"].astype({"n_edges": "Int64"})
    posterior = None
    if top:
        with ledger.stage("Estimating gene effects") as advance:
            names = ranked["pathway"].head(top).tolist()
            tables["effects"], posterior = leading_effects(
                problem, ranking[:top], names, scores.genes, advance
            )
        if (worst := tables["effects"]["r_hat"].max()) > 1.05:
            ledger.warn(f"Some gene effects have not converged: R-hat reaches {worst:.2f}.")
    ledger.absorb(references.ledger)
    run = ledger.record("scan", options) | {"form": problem.form._asdict()}
    result = ScanResult(
        Contents(run, tables, posterior, problem.to_arrays() | {"ranking": ranking})
    )
    if out is not None:
        result.save(out)
    return result


def _choose_form(
    model: str,
    null: str | None,
    with_panel: bool,
    rho: float | str | None,
    rho_prior: tuple[float, float] | None,
) -> tuple[Form, bool]:
    """The form to fit, and whether its null is competitive."""
    check_choice("--model", model, MODELS)
    nulls = {"competitive": ("competitive",), "published": ("self-contained",)}.get(
        model, ("competitive", "self-contained")
    )
    check_choice(f"With --model {model}, --null", null or nulls[0], nulls)
    competitive = (null or nulls[0]) == "competitive"
    if (rho is not None or rho_prior is not None) and (with_panel or model == "competitive"):
        raise InputError("--rho and --rho-prior apply only to a signed model without --ld.")
    if rho_prior is not None and rho not in (None, "sample"):
        raise InputError("--rho-prior needs --rho sample.")
    form = Form(model, 1.0 if competitive else PANEL_EIGENVALUE_FLOOR, with_panel)
    if rho == "sample" or rho_prior is not None:
        if model != "published":
            raise InputError("--rho sample needs --model published. Use --rho empirical.")
        first, second = rho_prior or (1.0, 1.0)
        check_range("Each shape of --rho-prior", min(first, second), 0.1, 1e4)
        check_range("Each shape of --rho-prior", max(first, second), 0.1, 1e4)
        return form._replace(rho_prior=(float(first), float(second))), competitive
    if rho is None or rho == "empirical":
        return form, competitive
    try:
        value = float(rho)
    except ValueError:
        raise InputError(f"--rho cannot be {rho!r}. Give a number, empirical or sample.") from None
    check_range("--rho", value, -0.99, 0.99)
    return form._replace(rho=value), competitive


def _mark_unfit(
    table: pd.DataFrame, members: Membership, scores: GeneScores, form: Form, competitive: bool
) -> None:
    if competitive:
        membership.mark_whole(table, len(scores.genes))
    elif form.model == "published" and not form.with_panel and scores.arrays is not None:
        # Without scatter within genes, the posterior of σ² is improper.
        moments = Ar1Moments(*scores.arrays.T)
        scatter = moments.squares - moments.sums**2 / moments.n_snps
        flat = members.matrix() @ scatter < 1e-9
        table.loc[(table["status"] == TESTED) & flat, "status"] = "no spread of z within genes to estimate σ² from"


def _build_problem(
    form: Form, members: Membership, scores: GeneScores, edges: sparse.csr_array, seed: int
) -> ScanProblem:
    correlations = sparse.csr_array(edges.shape)
    independent = form.model == "published" and not form.with_panel
    if scores.neighbours and scores.correlation and not independent:
        places = scores.neighbours.starts[members.genes]
        if pairs := list(nearby_pairs(places, members.owners, members.sizes.max())):
            i, j = map(np.concatenate, zip(*pairs, strict=True))
            values = scores.correlation(members.genes[i], members.genes[j])
            correlations = sparse.csr_array((values, (i, j)), shape=edges.shape)
            correlations.eliminate_zeros()
    values = scores.genes[["score"]].to_numpy()
    if form.model == "published" and scores.arrays is not None:
        values = scores.arrays
    else:
        form = Form(form.model, form.eigenvalue_floor)  # one compiled program serves any ρ or panel
    # A pathway's random numbers follow from its genes, not from its name or its place in a batch.
    hashes = pd.util.hash_array(scores.genes["gene"].to_numpy(object))[members.genes]
    streams = np.add.reduceat(hashes, members.offsets[:-1]) ^ pd.util.hash_array(np.array([seed]))
    return ScanProblem(
        form, members, values, edges, correlations, streams.view(np.uint32).reshape(-1, 2)
    )


def rank_pathways(
    problem: ScanProblem,
    names: pd.DataFrame,
    batch_size: int | None,
    advance: Callable[[float], None],
) -> pd.DataFrame:
    """The tested pathways, best first, indexed by their place in the problem."""
    fields = map_pathways(
        assess, problem.gather, problem.members.sizes, stops_early=True, batch_size=batch_size,
        on_progress=advance, form=problem.form,
    )  # fmt: skip
    tests = PathwayTest(**fields)
    published = problem.form.model == "published"
    p = np.exp(tests.log_p).clip(SMALLEST_P, 1.0)
    table = names.reset_index(drop=True)
    table = table.assign(
        n_edges=problem.edge_counts(),
        log_bf=tests.log_bf,
        log_bf_se=tests.log_bf_se,
        prob_null=expit(-tests.log_bf) if published else null_probabilities(tests.log_bf),
        p_value=p,
        p_value_se=p * tests.p_relative_error,
        q_value=q_values(p),
    )
    table["status"] = table.pop("status")
    order = np.lexsort((-tests.log_bf,) if published else (-tests.log_bf, p))
    return table.iloc[order]
