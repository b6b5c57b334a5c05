"""What the exported C needs in order to find a label as Python does, however it is spelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from textwrap import fill
from typing import Self

from bayes_prml.exports.encoding import Field
from bayes_prml.tables.parsing.categories import folded
from bayes_prml.tables.parsing.cells import NO_VALUE
from bayes_prml.tables.parsing.names import tidy

# Room for leading zeros and the like, and for the text behind a hash, whose length is not stored.
_SLACK, _LONGEST_HASHED = 64, 2048
_LAST_LETTER = 0x30000  # No later character has a case or an accent.


@dataclass(frozen=True)
class Spelling:
    gaps: list[str]
    forms: list[str]  # pairs of a character and what it counts as
    n_unseen: int  # the first pairs, which are spaces or invisible
    room: int  # the bytes of the longest text that is looked up
    hashes: bool

    @classmethod
    def of(cls, fields: Sequence[Field]) -> Self:
        """Only the forms of letters that some label has are listed, which for English labels is about a hundred."""
        labels = [form for field in fields for label in field.categories for form in (label, folded(label))]
        gaps = sorted((NO_VALUE | {word for field in fields for word in field.missing}) - {""})
        letters = {*"".join([*labels, *(field.letters for field in fields)]), *map(chr, range(128))}
        unseen, forms = _forms()
        pairs = [*unseen.items(), *((each, form) for each, form in forms.items() if {*form} <= letters)]
        hashes = any(field.salt for field in fields)
        longest = max(
            _LONGEST_HASHED * hashes, *(len(text.encode(errors="replace")) for text in (*labels, *gaps))
        )
        return cls(gaps, [text for pair in pairs for text in pair], len(unseen), longest + _SLACK, hashes)

    @property
    def sha_start(self) -> str:
        return _fractions_of_roots(8, 2)

    @property
    def sha_rounds(self) -> str:
        return _fractions_of_roots(64, 3)


@cache
def _forms() -> tuple[dict[str, str], dict[str, str]]:
    """Return the characters that `tidy` drops or takes as a space, and those outside ASCII that `folded` changes."""
    characters = [*map(chr, range(1, _LAST_LETTER))]
    unprintable = (each for each in characters if not each.isprintable() and each < "\uff00")
    unseen = {each: " " * each.isspace() for each in unprintable if not tidy(each)}
    return unseen, {each: form for each in characters[127:] if (form := folded(each)) != each}


def _fractions_of_roots(count: int, degree: int) -> str:
    """SHA-256 defines its constants as the first 32 bits of the fractions in the roots of the primes."""
    primes = [n for n in range(2, 312) if all(n % k for k in range(2, n))][:count]
    words = (int(Decimal(prime) ** (Decimal(1) / degree) % 1 * 2**32) for prime in primes)
    return fill(
        ", ".join(f"{word:#010x}" for word in words), 110, initial_indent=" " * 8, subsequent_indent=" " * 8
    )
