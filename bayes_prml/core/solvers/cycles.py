"""Notices and damps cycles: each round of a classifier climbs an evidence that the next round replaces."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints


class Progress:
    """Counts the spells of rounds in which neither the objective rose nor the best remaining move shrank."""

    def __init__(self, n_weights: int, tol: float) -> None:
        self.stalls, self._strides, self._directions = 0, np.ones(n_weights), np.zeros(n_weights)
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

    def strides(self, numbers: Ints, changes: Floats) -> float | Floats:
        """Return the share of each proposed change to make: halved by a reversal, and slowly restored."""
        if not self.cycling:
            return 1.0
        directions = np.sign(changes)
        turn = directions * self._directions[numbers]
        self._strides[numbers] = np.minimum(
            self._strides[numbers] * np.select([turn < 0, turn > 0], [0.5, 1.3], 1), 1
        )
        self._directions[numbers[directions != 0]] = directions[directions != 0]
        return np.where(directions != 0, self._strides[numbers], 1.0)
