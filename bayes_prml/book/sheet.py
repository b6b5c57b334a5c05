"""What a topic writes on: text, figures, tables and verdicts. Every number shown is also recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import cleandoc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CLOSED, Kind
from bayes_prml.errors import InputError

_TEXT_COLUMNS = {"dataset", "type"}


class NotRun(Exception):
    """A topic cannot be computed in this run; the message says what it needs."""


@dataclass(frozen=True)
class Verdict:
    """A value held against a reference, or a statement held against the results."""

    subject: str
    agrees: bool
    ours: float | None = None
    reference: float | None = None
    tolerance: float | None = None
    source: str | None = None


@dataclass
class Sheet:
    """The output of one topic, and its access to the reference data."""

    name: str
    data: Path | None
    blocks: list[str] = field(default_factory=list)
    figures: dict[str, bytes] = field(default_factory=dict)
    numbers: dict[str, tuple[float, Kind]] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    not_run: str | None = None

    def read(self, name: str, columns: Sequence[str]) -> pd.DataFrame:
        """Return these columns of a reference table."""
        if self.data is None or not (path := self.data / f"{name}.csv").is_file():
            raise NotRun(f"It needs `{name}.csv` from the reference data, whose folder `--data` names.")
        try:
            table = pd.read_csv(path, usecols=columns)[list(columns)]
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the reference table {path}: {error}") from error
        words = set(table.select_dtypes(exclude="number")) - _TEXT_COLUMNS
        if table.empty or words or table.isna().any(axis=None):
            raise InputError(f"The reference table {path} is empty, or has a gap or text among its numbers.")
        return table

    def text(self, paragraph: str) -> None:
        """Add a paragraph of Markdown."""
        self.blocks.append(" ".join(paragraph.split()))

    def equation(self, number: str, latex: str) -> None:
        """Add a displayed equation, with its number in the book."""
        self.blocks.append(f"```math\n{' '.join(latex.split())} \\qquad \\text{{({number})}}\n```")

    @contextmanager
    def figure(self, description: str, columns: int = 1, rows: int = 1) -> Iterator[Any]:
        """Yield the axes of a new figure (a flat list, if several), and add it when the block ends."""
        with drawing.style():
            figure, axes = drawing.panels(rows, columns)
            yield axes if len(axes) > 1 else axes[0]
            path = f"figures/{self.name}{f'_{len(self.figures) + 1}' if self.figures else ''}.png"
            self.figures[path] = drawing.png(figure)
        self.blocks.append(f"![{description}]({path})")

    def table(
        self,
        corner: str,
        rows: Mapping[Any, Mapping[str, Any]],
        kinds: Kind | Mapping[str, Kind] = CLOSED,
        form: str = ".4g",
    ) -> None:
        """Add a table. `kinds` is for all of it, or by (row, column), row or column; the rest is closed
        form."""
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        lines = []
        for label, row in rows.items():
            for column, value in row.items():
                keys = (f"{label}: {column}", str(label), column)
                kind = (
                    kinds if isinstance(kinds, Kind) else next((kinds[k] for k in keys if k in kinds), CLOSED)
                )
                self._record(f"{corner} {label}: {column}".strip(), value, kind)
            lines.append([str(label), *(show(row.get(column), form) for column in columns)])
        self.blocks.append(markdown_table([corner, *columns], lines))

    def compare(
        self,
        subject: str,
        ours: ArrayLike,
        reference: ArrayLike,
        tolerance: ArrayLike,
        source: str,
        kind: Kind | None = CLOSED,
    ) -> None:
        """Judge |ours − reference| ≤ tolerance. Of arrays, the entry using most of its tolerance is shown.

        Which entry that is may rest on rounding, so only a single number is recorded, and then as `kind`.
        """
        mine, theirs, allowed = (
            np.ravel(a).astype(float) for a in np.broadcast_arrays(ours, reference, tolerance)
        )
        worst = int(np.argmax(np.abs(mine - theirs) / np.maximum(allowed, 1e-100)))
        agrees = bool(np.all(np.abs(mine - theirs) <= allowed))
        if len(mine) > 1:
            subject += f" (worst of {len(mine)})"
        elif kind is not None:
            self._record(subject, mine[0], kind)
        self.verdicts.append(Verdict(subject, agrees, mine[worst], theirs[worst], allowed[worst], source))

    def claim(self, statement: str, holds: Any) -> None:
        """Judge a statement by what was computed."""
        self.verdicts.append(Verdict(statement, bool(holds)))

    def _record(self, key: str, value: float, kind: Kind) -> None:
        if key in self.numbers:
            raise KeyError(f"{self.name} records {key!r} twice.")
        self.numbers[key] = (float(value), kind)


@dataclass(frozen=True)
class Topic:
    """One section of a page. The docstring of `write` is its opening paragraph."""

    title: str
    uses: tuple[str, ...]  # public names, below `bayes_prml`
    slow: bool
    write: Callable[[Sheet], None]

    @property
    def name(self) -> str:
        return self.write.__name__

    def run(self, data: Path | None, full: bool) -> Sheet:
        """Compute the topic, or say why it cannot be."""
        sheet = Sheet(self.name, data)
        sheet.text(cleandoc(self.write.__doc__ or ""))
        try:
            if self.slow and not full:
                raise NotRun("It takes minutes, so it runs only with `--full`.")
            self.write(sheet)
        except NotRun as reason:
            return Sheet(self.name, data, sheet.blocks[:1], not_run=str(reason))
        return sheet


@dataclass
class Page:
    """One Markdown file of the reports."""

    name: str
    title: str
    introduction: str
    topics: list[Topic] = field(default_factory=list)

    def topic(self, title: str, *uses: str, slow: bool = False) -> Callable[[Callable[[Sheet], None]], Topic]:
        """Make the decorated function the page's next topic."""

        def add(write: Callable[[Sheet], None]) -> Topic:
            self.topics.append(Topic(title, uses, slow, write))
            return self.topics[-1]

        return add


def show(value: float | None, form: str = ".4g") -> str:
    """Format a number for a table."""
    if value is None:
        return ""
    return (f"{value:,}" if isinstance(value, int | np.integer) else format(value, form)).replace("-", "−")


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Lay out cells that hold no vertical bar."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])
