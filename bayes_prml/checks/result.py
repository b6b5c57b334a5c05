"""The outcome of a check, and the ledger in which a check collects it."""

from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Status = Literal["passed", "failed", "inconclusive"]
COLUMNS = ["quantity", "fitted", "reference", "tolerance", "verdict"]


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    """What `cross_check` found.

    Attributes
    ----------
    table : DataFrame
        One row per comparison: `quantity`, the estimator's value (`fitted`), the statement's (`reference`),
        the `tolerance` on their difference, and the `verdict`: "passed", "failed", "inconclusive", or
        "reported" for a figure that is measured but not judged, whose tolerance is NaN. Of an array, the row
        shows the entry that uses most of its tolerance.
    notes : tuple of str
        Sentences that say exactly what was checked.
    idata : InferenceData (ArviZ 0), DataTree (ArviZ 1) or None
        The draws; None where nothing was sampled.
    """

    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    idata: Any = None

    @property
    def status(self) -> Status:
        """Failed if any row failed; else inconclusive if any row is, or none was judged; else passed."""
        verdicts = set(self.table["verdict"])
        if "failed" in verdicts:
            return "failed"
        return "passed" if "passed" in verdicts and "inconclusive" not in verdicts else "inconclusive"

    @property
    def passed(self) -> bool:
        """Whether the status is "passed"."""
        return self.status == "passed"

    def to_netcdf(self, path: str | PathLike[str]) -> None:
        """Write `idata` to a file that `arviz.from_netcdf` reads."""
        if self.idata is None:
            raise ValueError("This check sampled nothing, so there are no draws to write.")
        self.idata.to_netcdf(str(path), engine="h5netcdf")

    def __repr__(self) -> str:
        table = self.table.to_string(index=False, na_rep="", float_format="{:.6g}".format)
        return "\n".join([f"Check {self.status}.", table, *self.notes])


@dataclass
class Ledger:
    """Collects the rows, notes and draws of one check."""

    rows: list[tuple[str, float, float, float, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    idata: Any = None
    prefix: str = ""

    def compare(
        self,
        quantity: str,
        fitted: ArrayLike,
        reference: ArrayLike,
        tolerance: ArrayLike,
        *,
        trusted: bool = True,
        otherwise: Status = "failed",
    ) -> bool:
        """Judge |fitted − reference| ≤ tolerance entry by entry, and record the worst entry.

        An untrusted reference decides nothing either way. A NaN never passes. An empty array adds no row.
        """
        ours, theirs, allowed = (
            np.ravel(a).astype(float) for a in np.broadcast_arrays(fitted, reference, tolerance)
        )
        if not ours.size:
            return True
        with np.errstate(all="ignore"):
            used = np.where(ours == theirs, 0.0, np.abs(ours - theirs) / allowed)
        worst = int(np.argmax(used))  # NaN counts as the largest
        agrees = bool(used[worst] <= 1)
        verdict = ("passed" if agrees else otherwise) if trusted else "inconclusive"
        self._add(quantity, ours[worst], theirs[worst], allowed[worst], verdict)
        return agrees

    def vanishes(
        self, quantity: str, excess: ArrayLike, tolerance: ArrayLike, *, trusted: bool = True
    ) -> bool:
        """Judge that something which should be zero or less does not exceed the tolerance."""
        return self.compare(quantity, np.maximum(excess, 0.0), 0.0, tolerance, trusted=trusted)

    def require(self, quantity: str, value: float, bound: float, met: bool) -> bool:
        """Record a condition on the reference itself; unmet, it makes the check inconclusive."""
        self._add(quantity, np.nan, value, bound, "passed" if met else "inconclusive")
        return met

    def report(self, quantity: str, fitted: float = np.nan, reference: float = np.nan) -> None:
        """Record a figure that is measured but not judged."""
        self._add(quantity, fitted, reference, np.nan, "reported")

    def note(self, sentence: str) -> None:
        """Record a sentence, once."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    @property
    def failed(self) -> bool:
        """Whether any row so far has failed."""
        return any(row[-1] == "failed" for row in self.rows)

    def result(self) -> CheckResult:
        """Freeze what has been collected."""
        return CheckResult(pd.DataFrame(self.rows, columns=COLUMNS), tuple(self.notes), self.idata)

    def _add(self, quantity: str, fitted: float, reference: float, tolerance: float, verdict: str) -> None:
        self.rows.append((self.prefix + quantity, float(fitted), float(reference), float(tolerance), verdict))
