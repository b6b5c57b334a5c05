"""Numbers such as −999 that stand for a gap.

In an input such a number gets an effect of its own, so no harm is done if it was a real value after all.
"""

import re

import numpy as np

from bayes_prml.core.arrays import Floats
from bayes_prml.core.outliers import wild
from bayes_prml.errors import InputError, advised, counted

_CUSTOMARY = re.compile(r"-?(?:9+[5-9](?:\.9+)?|77+|88+)|-9")
_MOST_AT_AN_END, _FEWEST_OTHERS = 3, 10


def gap_codes(numbers: Floats, *, customary_only: bool = False) -> tuple[float, ...]:
    """Return the values that lie far from all the others, and are repeated or spelled like a code.

    A target may well pile up at 0 or at a ceiling, so with `customary_only` a repeated value must be negative too.
    """
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    spelt = np.zeros(len(values), dtype=bool)
    for k in {*range(len(values))[:_MOST_AT_AN_END], *range(len(values))[-_MOST_AT_AN_END:]}:
        spelt[k] = bool(_CUSTOMARY.fullmatch(f"{values[k]:.7g}") or _CUSTOMARY.fullmatch(f"{values[k]:.15g}"))
    far = wild(values)
    if len(rest := values[~spelt & ~far]) < 2:
        return ()
    ranges_away = np.maximum(values - rest[-1], rest[0] - values) / (rest[-1] - rest[0])
    found = spelt & (ranges_away > np.where(counts > 1, 2 if customary_only else 1, 5))
    if len(rest) >= _FEWEST_OTHERS:
        repeated, negative = counts > 1, values < 0
        found |= far & repeated & (far.sum() <= _MOST_AT_AN_END) & (negative | (not customary_only))
        # −1 or −999 is near a column that runs into the thousands, but is its only negative value.
        if (alone := negative.sum() == 1) or (negative.any() and spelt[negative].all()):
            lowest = values[~negative][:5]
            apart = lowest[0] - values > 1.5 * np.median(np.diff(lowest))
            found |= negative & apart & ((spelt & repeated) | ((counts > 2) & alone & (not customary_only)))
    return tuple(values[found].tolist())


def refuse_codes(target: Floats, place: str) -> None:
    """In a target, nothing makes the question harmless: the rows are either dropped or believed."""
    if codes := gap_codes(target, customary_only=True):
        raise advised(
            InputError,
            f"{place} holds {in_words(codes)} in {counted(np.isin(target, codes).sum(), 'row')}, far from its other "
            "values. That may be a code for a gap, or a real value.",
            python="Replace it by NaN to drop those rows, or pass keep_codes=True to fit it as it stands.",
            shell=f"Pass {' '.join(f'--missing {code:.15g}' for code in codes)} to drop those rows, or --keep-codes "
            "to fit it as it stands.",
        )


def in_words(codes: tuple[float, ...]) -> str:
    return " and ".join(f"{code:.15g}" for code in codes)
