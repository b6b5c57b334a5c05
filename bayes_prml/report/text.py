"""Users' names and our numbers as they are shown, on a page and in a plot."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from os.path import commonprefix

import numpy as np

# Control characters, lone surrogates and these two non-characters make an SVG or a UTF-8 file invalid;
# the direction overrides would reverse the text that follows a name.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e]")


def printable(text: str) -> str:
    """Replace the characters that a page cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


def shorten(name: object, width: int = 60) -> str:
    """One line of at most `width` characters. The middle goes, as long names often differ at the end."""
    line = printable(" ".join(str(name).split()))
    if len(line) <= width:
        return line
    tail = (width - 1) // 2
    return f"{line[: width - 1 - tail]}…{line[-tail:]}"


def plot_label(name: object, width: int = 36) -> str:
    """A name that Matplotlib draws as it is written: a pair of bare dollar signs would start mathematics."""
    # Chinese, emoji and the letters that the font lacks are each laid out twice as wide.
    if sum(ord(letter) > 0x8FF for letter in shorten(name, width)) > width // 2:
        width //= 2
    return shorten(name, width).replace("$", r"\$")


def plot_labels(names: Iterable[object], width: int) -> list[str]:
    """Labels for a set of names. Those that would be shortened alike show the part where they differ."""
    texts = [str(name) for name in names]
    short = [plot_label(text, width) for text in texts]
    alike = defaultdict(list)
    for text, label in zip(texts, short, strict=True):
        alike[label].append(text)
    shared = {
        label: len(commonprefix(group))  # noqa: RUF071 (these are not paths)
        for label, group in alike.items()
        if len(group) > 1
    }
    starts = [shared.get(label, 0) - width // 5 for label in short]
    return [
        plot_label(f"…{text[start:]}", width) if start > 0 else label
        for text, label, start in zip(texts, short, starts, strict=True)
    ]


def quoted(name: object) -> str:
    """A user's name for something, set off inside a sentence."""
    return f"“{shorten(name)}”"


def number(value: float, digits: int = 3) -> str:
    """A number to about `digits` figures, without an exponent at everyday sizes. NaN is a dash."""
    if math.isnan(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def percent(share: float, *, digits: int = 1) -> str:
    """A percentage that reads 0% or 100% only where it is exactly that."""
    step = 10.0 ** -(digits + 2)
    if share in (0, 1):
        return f"{share:.0%}"
    if 0 < share <= step / 2:
        return f"under {step:.{digits}%}"
    if 1 - step / 2 <= share < 1:
        return f"over {1 - step:.{digits}%}"
    return f"{share:.{digits}%}"


def level_text(level: float) -> str:
    """An interval's level as the user would write it, as in "95%" and "99.5%"."""
    return f"{100 * level:.10g}%"


def duration(seconds: float) -> str:
    """A time in seconds or minutes."""
    if seconds >= 120:
        return f"{seconds / 60:.0f} min"
    return f"{np.format_float_positional(seconds, 2, fractional=False, trim='-')} s"


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], last: str = "and") -> str:
    """Items joined as in "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(words: str) -> str:
    """Start with a capital, and leave the other letters as they are."""
    return words[:1].upper() + words[1:]
