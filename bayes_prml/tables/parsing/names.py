"""Find a column by the name that a user typed, or that another file used."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from bayes_prml.errors import InputError, listed, quoted


def tidy(text: object) -> str:
    """Drop what cannot be seen: control characters, extra spaces, and how accents are stored."""
    visible = re.sub(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]", "", str(text))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def words_of(name: str) -> list[str]:
    """Split a name such as "orderDate" or "order_date" into words in lower case."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _key(name: str) -> str:
    return re.sub(r"^# |[ _]", "", tidy(name)).casefold()


class Names:
    """The column names of a table, looked up exactly or else without regard to spaces and case."""

    def __init__(self, names: Iterable[str], source: str) -> None:
        self._names = list(names)
        self._source = source
        self._alike: dict[str, list[str]] = {}
        for name in self._names:
            self._alike.setdefault(_key(name), []).append(name)

    def get(self, wanted: str) -> str | None:
        """Return the column that `wanted` means, or None if there is none."""
        alike = self._alike.get(_key(wanted), [])
        matches = [name for name in alike if tidy(name) == tidy(wanted)] or alike
        if len(matches) > 1:
            raise InputError(
                f"{self._source}: {quoted(wanted)} could be any of the columns {listed(matches)}. "
                "Give each a name of its own."
            )
        return matches[0] if matches else None

    def find(self, wanted: str, flag: str) -> str:
        """Return the column that `wanted`, the value of `flag`, means, or suggest the nearest."""
        found = self.get(wanted)
        if found is None:
            raise InputError(f"{self._source} has no column {quoted(wanted)} ({flag}). {self.hint(wanted)}")
        return found

    def find_all(self, wanted: Sequence[str], flag: str) -> list[str]:
        """Like `find`, for several; an item that is no column's name may list names between commas."""
        parts = [part for item in wanted for part in ([item] if self.get(item) else item.split(","))]
        return [self.find(part, flag) for part in parts]

    def hint(self, wanted: str, *, besides: Iterable[str | None] = ()) -> str:
        """Name the nearest column other than `besides`, and list what there is."""
        used = set(besides)
        keys = [key for key, names in self._alike.items() if names[0] not in used]
        nearest = difflib.get_close_matches(_key(wanted), keys, n=1)
        guess = f"Did you mean {quoted(self._alike[nearest[0]][0])}? " if nearest else ""
        return f"{guess}Its columns are {listed(self._names, 20)}."
