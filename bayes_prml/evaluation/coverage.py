"""Whether the intervals hold as many rows as they state: at several levels, and within thirds of the prediction."""

from dataclasses import dataclass

import numpy as np

from bayes_prml.evaluation.held_out import HeldOutValues
from bayes_prml.evaluation.measures import share_interval

LEVELS = (0.5, 0.8, 0.95, 0.99)
THIRDS = ("lowest", "middle", "highest")
_FEWEST_ROWS_FOR_THIRDS = 30


def allowance(level: float) -> float:
    """Return the gap that does no harm: 3 points at 95%, and as many binomial deviations at other levels."""
    return float(0.03 * np.sqrt(level * (1 - level) / (0.95 * 0.05)))


@dataclass(frozen=True)
class Covered:
    """The share of some rows that their intervals of one level hold."""

    level: float
    third: str | None  # None for all rows
    share: float
    size: float  # the effective number of rows

    def interval(self, risk: float = 0.05) -> tuple[float, float]:
        """Return the true shares that chance leaves room for."""
        low, high = share_interval(self.share, self.size, risk)
        return float(low), float(high)

    @property
    def gap(self) -> float:
        """The share less the level, in allowances."""
        return (self.share - self.level) / allowance(self.level)

    def is_off(self, risk: float = 0.05) -> bool:
        """Whether the gap is both large enough to matter and beyond chance."""
        low, high = self.interval(risk)
        return abs(self.gap) > 1 and not low <= self.level <= high


def coverage_table(held_out: HeldOutValues) -> list[Covered]:
    """For each level in turn, return the coverage of all rows and then of each third."""
    order = np.argsort(held_out.predicted, kind="stable")
    parts = {None: order} | dict(zip(THIRDS, np.array_split(order, 3), strict=True))
    table = []
    for level in sorted({*LEVELS, held_out.level}):
        inside = held_out.inside(level)
        for third, rows in parts.items():
            if third is None or len(order) >= _FEWEST_ROWS_FOR_THIRDS:
                sample = held_out.sample[rows]
                table.append(
                    Covered(level, third, sample.mean(inside[rows]), sample.effective_size(inside[rows]))
                )
    return table
