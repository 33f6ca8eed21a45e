"""Opening a table of statistics, whose columns tell whether its rows are SNPs or genes."""

from collections.abc import Mapping

from pathprior.ledger import Ledger
from pathprior.readers import gene_stats, sumstats_columns
from pathprior.readers.gwas_vcf import is_vcf, open_gwas_vcf
from pathprior.readers.tables import Source, Table, heading_key, open_table, text

_SNP_ID = r"(?i)(rs\d+|(chr)?\w{1,2}[:_]\d+)"


def open_statistics(source: Source, named: Mapping[str, str] | None, ledger: Ledger) -> Table:
    if is_vcf(source):
        return open_gwas_vcf(source, ledger)
    known = [*sumstats_columns.ROLES.values(), *gene_stats.ROLES.values(), "hm.+"]
    known += map(heading_key, (named or {}).values())
    return open_table(source, {"": " ".join(known)}, ledger)


def has_snps(table: Table, named: Mapping[str, str] | None) -> bool:
    named = named or {}
    if set(named) - set(sumstats_columns.ROLES):
        return False
    columns = table.recognise(sumstats_columns.ROLES, sumstats_columns.FORMATS, named)[1]
    if "effect_allele" in columns or set(named) - set(gene_stats.ROLES):
        return True
    if "snp" in columns and text(table.sample[columns["snp"]]).str.match(_SNP_ID).mean() > 0.5:
        return True
    keys = set(map(heading_key, table.headings))
    named_genes = any(key.startswith(("gene", "symbol", "ensembl", "entrez")) for key in keys)
    return "snp" in keys or ("pos" in columns and not named_genes)
