"""The columns of GWAS summary statistics, by role, and the formats that depart from the rule."""

from pathprior.readers.tables import Formats

ROLES = {
    "snp": "snp rsid rsids snpid id markername markerid marker variantid variant rs rsnumber "
    "snpname predictor name cptid chrpos chrposid",
    "chrom": r"chr chrom chromosome hg\d+chrc? chrname chromosomename chrid seqnames chr(hg|b)\d+",
    # BOLT-LMM's GENPOS is genetic, but it has BP as well. REGENIE's is in base pairs.
    "pos": r"bp pos position basepairlocation basepair chrposition bppos "
    r"(bp|pos|position)(hg|b|grch|build)\d+ genpos",
    "effect_allele": "effectallele ea a1 allele1 testedallele codedallele effallele incallele "
    "riskallele a1effect alt",
    "other_allele": "otherallele noneffectallele nea oa a2 allele0 allele2 a0 noncodedallele "
    "decallele a2other omitted",
    "ref": "ref",
    "alt": "alt alt1",
    "z": "z zscore zstat zstatistic zvalue",
    "beta": "beta b effect effectsize logor logodds lnor estimate es stdbeta betaa1 effectbeta "
    "effectweight invvarmetabeta allinvvarmetabeta",
    "odds_ratio": "or oddsratio hazardratio hr ora1",
    "se": "se standarderror stderr sebeta logorse stderror stderrlogor betase "
    "invvarmetasebeta allinvvarmetasebeta",
    "p": "p pvalue pval pboltlmm pboltlmminf plinreg pvalueassociation pwald plrt pscore "
    "frequentistaddpvalue invvarmetap allinvvarmetap",
    "neg_log10_p": "neglog10p(val|value)? log10p(val|value)? m(inus)?log(10)?p(val|value)? lp logp",
    "frequency": r"effectallelefreq(uency)? eaf a1freq af1 freq1 freqa1 a1frq frq freq af afalt "
    r"altaf altfreqs? frqu\d* frqa\d* fu codedaf freqtestedallele.* eaf.+ frequency",
    "minor_frequency": "maf minoraf minorallelefreq(uency)?",
    "test": "test",
}

# Older harmonised GWAS Catalog files hold the author's columns too, whose alleles may be swapped.
_HARMONISED = {role: " ".join(f"hm{h}" for h in ROLES[role].split()) for role in ROLES}
_HARMONISED |= {role: ROLES[role] for role in ("se", "p", "neg_log10_p")}

FORMATS: Formats = (
    ("GWAS Catalog, harmonised", "hmeffectallele", _HARMONISED),
    ("SAIGE", "afallele2",
     {"effect_allele": "allele2", "other_allele": "allele1", "frequency": "afallele2"}),
    ("GWAS-SSF", "basepairlocation", {}),
    ("BOLT-LMM", "genpos bp allele0", {}),
    ("REGENIE", "genpos allele0", {}),
    ("PLINK 2", "obsct", {}),
    ("PLINK 1.9", "nmiss", {}),
    ("PLINK 1.9", "fa fu", {}),
    ("METAL", "markername allele1 direction", {}),
    ("GWAS-VCF", "es lp alt", {}),
    ("FinnGen", "sebeta mlogp", {}),
    ("fastGWA", "af1 a1", {}),
)  # fmt: skip
