"""Guards against cycles: each round of a classifier climbs an evidence that the next round replaces."""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints


def most_moves(set_size: int) -> int:
    """Return the cap on one climb. A large working set still returns to Python, and Ctrl-C, within a second."""
    return min(20 * set_size, 50 + int(1e9 / set_size**2))


class Damping:
    """Full speed while rounds make progress; then shorter steps for weights that swing, and fewer moves."""

    def __init__(self, n_weights: int, tol: float) -> None:
        self.level = 0  # how many spells without progress there have been
        self._tol, self._idle, self._best, self._least_gain = tol, 0, -np.inf, np.inf
        self._strides, self._directions = np.ones(n_weights), np.zeros(n_weights)

    def observe(self, objective: float, gain: float) -> None:
        """Note a round's outcome: its objective, and the most that a single move would still gain."""
        progress = objective > self._best + self._tol or gain < 0.7 * self._least_gain
        self._best, self._least_gain = (
            max(self._best, objective),
            min(self._least_gain, gain),
        )
        self._idle = 0 if progress else self._idle + 1
        if self._idle > 2 + 3 * self.level:
            self.level, self._idle, self._least_gain = self.level + 1, 0, gain

    def steps(self, set_size: int) -> int:
        """Return the most moves for a round."""
        return max(1, most_moves(set_size) >> max(0, 3 * self.level - 3))

    def strides(self, numbers: Ints, changes: Floats) -> float | Floats:
        """Return the share of each proposed change to make: halved by a reversal, and slowly restored."""
        if not self.level:
            return 1.0
        directions = np.sign(changes)
        turn = directions * self._directions[numbers]
        self._strides[numbers] = np.minimum(
            self._strides[numbers] * np.select([turn < 0, turn > 0], [0.5, 1.3], 1), 1
        )
        self._directions[numbers[directions != 0]] = directions[directions != 0]
        return np.where(directions != 0, self._strides[numbers], 1.0)
