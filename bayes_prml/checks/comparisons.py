"""Collects the comparisons of one check."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_prml.checks.result import CheckResult

# What one operation rounds off, with room for the constants that error bounds leave out.
ROUNDING = 100 * float(np.finfo(float).eps)
_SEVERITY = ("passed", "reported", "skipped", "inconclusive", "failed")


class Row(NamedTuple):
    """One line of the table, and the share of its tolerance that it uses."""

    fitted: float
    reference: float
    tolerance: float
    verdict: str
    used: float = 0.0


@dataclass
class Comparisons:
    """The rows, notes and draws so far. A quantity that is recorded again keeps its worst row."""

    rows: dict[str, Row] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    idata: Any = None

    def compare(
        self,
        quantity: str,
        fitted: ArrayLike,
        reference: ArrayLike,
        tolerance: ArrayLike,
        *,
        ceiling: ArrayLike = np.inf,
        otherwise: str = "failed",
    ) -> bool:
        """Judge |fitted − reference| ≤ tolerance entry by entry, and record the worst entry.

        However bad the conditioning, nothing beyond `ceiling` passes: a difference between it and the
        tolerance could be rounding or a fault, and is inconclusive. A NaN never passes; an empty array
        adds no row.
        """
        arrays = np.broadcast_arrays(fitted, reference, tolerance, np.minimum(tolerance, ceiling))
        ours, theirs, explained, allowed = (np.ravel(each).astype(float) for each in arrays)
        if not ours.size:
            return True
        with np.errstate(all="ignore"):
            difference = np.where(ours == theirs, 0.0, np.abs(ours - theirs))
            used = np.nan_to_num(np.where(difference == 0, 0.0, difference / allowed), nan=np.inf)
        worst = int(np.argmax(used))
        verdict = "passed"
        if used[worst] > 1:
            verdict = (
                "inconclusive" if np.all(np.isfinite(difference) & (difference <= explained)) else otherwise
            )
        self._add(quantity, Row(ours[worst], theirs[worst], allowed[worst], verdict, used[worst]))
        return verdict == "passed"

    def vanishes(self, quantity: str, excess: ArrayLike, tolerance: ArrayLike, **options: Any) -> bool:
        """Judge that something which should be zero or less does not exceed the tolerance."""
        return self.compare(quantity, np.maximum(excess, 0.0), 0.0, tolerance, **options)

    def require(self, quantity: str, value: float, bound: float, met: bool) -> bool:
        """Record a condition on the reference itself; unmet, it makes the check inconclusive."""
        self._add(quantity, Row(np.nan, value, bound, "passed" if met else "inconclusive"))
        return met

    def report(self, quantity: str, fitted: float = np.nan, reference: float = np.nan) -> None:
        """Record a figure that is measured but not judged."""
        self._add(quantity, Row(fitted, reference, np.nan, "reported"))

    def not_judged(self, part: str, reason: str) -> None:
        """Record that a part which could have failed did not run, so that the check cannot pass."""
        self._add(f"not judged: {part}", Row(np.nan, np.nan, np.nan, "inconclusive"))
        self.note(reason)

    def not_measured(self, part: str, reason: str) -> None:
        """Record that a part did not run whose figures would only have been reported."""
        self._add(f"not measured: {part}", Row(np.nan, np.nan, np.nan, "skipped"))
        self.note(reason)

    def note(self, sentence: str) -> None:
        """Record a sentence, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def include(self, other: "Comparisons", label: str) -> None:
        """Take in the rows and notes of a part of the check, under its label."""
        for quantity, row in other.rows.items():
            self._add(f"{label}: {quantity}", row)
        for sentence in other.notes:
            self.note(f"{label}: {sentence}")

    def result(self) -> CheckResult:
        """Freeze what has been collected."""
        lines = [(name, *map(float, row[:3]), row.verdict) for name, row in self.rows.items()]
        table = pd.DataFrame(lines, columns=["quantity", "fitted", "reference", "tolerance", "verdict"])
        return CheckResult(table, tuple(self.notes), self.idata)

    def _add(self, quantity: str, row: Row) -> None:
        rivals = (self.rows.get(quantity, row), row)
        self.rows[quantity] = max(rivals, key=lambda each: (_SEVERITY.index(each.verdict), each.used))
