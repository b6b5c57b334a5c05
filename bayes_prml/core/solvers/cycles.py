"""Notices when a fit cycles: each round of a classifier climbs an evidence that the next round replaces."""

import numpy as np


class Progress:
    """Counts the spells of rounds in which neither the objective rose nor the best remaining move shrank."""

    def __init__(self, tol: float) -> None:
        self.stalls = 0
        self._tol, self._idle, self._best, self._least_gain = tol, 0, -np.inf, np.inf

    @property
    def cycling(self) -> bool:
        return self.stalls > 0

    def observe(self, objective: float, gain: float) -> None:
        """Note a round's outcome: its objective, and the most that a single move would still gain."""
        progress = objective > self._best + self._tol or gain < 0.7 * self._least_gain
        self._best, self._least_gain = max(self._best, objective), min(self._least_gain, gain)
        self._idle = 0 if progress else self._idle + 1
        if self._idle > 2 + 3 * self.stalls:
            self.stalls, self._idle, self._least_gain = self.stalls + 1, 0, gain
