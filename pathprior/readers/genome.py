"""Chromosome names and positions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathprior.readers.tables import text

# A chromosome's code is its place in this list. Numbers past 25 serve other species.
CHROMOSOMES = pd.Index([*map(str, range(1, 23)), "X", "Y", "MT", *map(str, range(26, 100))])
_CODES = {name: code for code, name in enumerate(CHROMOSOMES)}
_CODES |= {"23": 22, "XY": 22, "PAR1": 22, "PAR2": 22, "24": 23, "25": 24, "M": 24}
LAST_POSITION = 2**31 - 1


def chromosomes(names: pd.Series) -> pd.Categorical:
    """`chr1`, `1` and `NC_000001.11` are one chromosome. An unplaced contig becomes missing."""
    codes, unique = pd.factorize(names)
    bare = text(pd.Series(np.asarray(unique))).str.upper()
    bare = bare.str.replace(r"^(CHROMOSOME|CHROM|CHR|NC_0000)?[_ ]?0*|\.\d+$", "", regex=True)
    lookup = np.array([*(_CODES.get(name, -1) for name in bare), -1], np.int8)
    return pd.Categorical.from_codes(lookup[codes], CHROMOSOMES, validate=False)


def coordinates(chrom: pd.Series, position: pd.Series | np.ndarray) -> NDArray[np.int64]:
    """One number for a place in the genome. Chromosomes lie further apart than any window."""
    return (chrom.cat.codes.to_numpy(np.int64) << 33) + np.asarray(position, np.int64)
