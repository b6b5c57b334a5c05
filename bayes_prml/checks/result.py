"""The outcome of a check."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

import pandas as pd

Status = Literal["passed", "failed", "inconclusive"]


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    """What `cross_check` found.

    Attributes
    ----------
    table : DataFrame
        One row per comparison: `quantity`, the estimator's value (`fitted`), the statement's (`reference`),
        the `tolerance` on their difference, and the `verdict`: "passed", "failed", "inconclusive", "reported" for
        a figure that is measured but not judged, or "skipped" for one that was not measured. A judgement that did
        not run is inconclusive. Of an array, the row shows the entry that uses most of its tolerance.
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
