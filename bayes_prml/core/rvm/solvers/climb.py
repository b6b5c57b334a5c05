"""Makes one move after another within a small pool. Each is a rank-one update, free of N."""

from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled, inlined
from bayes_prml.core.rvm.moves import LEAST_NEWS, best_variance, gain_terms


class Swept(NamedTuple):
    """H + Λ swept on the active weights, which keeps its digits where updates of Σ alone lose them.

    ======  ===============  ===============
    ..      active weight p  pruned weight p
    ======  ===============  ===============
    table   column p of Σ    Σ H[active, p]
    spread  −Σₚₚ             Sₚ
    fit     −mₚ              Qₚ
    ======  ===============  ===============

    `table` and `active` have room for the whole pool. Row a of `table` belongs to the weight `active[a]`.
    """

    gram: Floats
    diagonal: Floats
    table: Floats
    spread: Floats
    fit: Floats
    variances: Floats
    active: Ints


@compiled
def climb(
    state: Swept,
    count: int,
    misfit: float,
    noise: tuple[float, float, float],
    tolerance: float,
    max_steps: int,
    exchanging: bool,
) -> None:
    """Make the best move, in place, until none gains `tolerance`. `count` weights are active at first."""
    row, just_exchanged = np.empty(len(state.fit)), False
    for step in range(max_steps):
        beta = max(noise[1], noise[0] / max(misfit, noise[0] / noise[2]))
        chosen, new = _best_move(state, beta, tolerance)
        # Exchanges wait until single moves are exhausted, so they can only improve on where those lead.
        just_exchanged = chosen < 0 and exchanging and not just_exchanged and step + 1 < max_steps
        if just_exchanged:  # Delete the weight; the next move adds its successor.
            chosen, new = _best_exchange(state, count, beta, tolerance), 0.0
        if chosen < 0:
            return
        if state.variances[chosen] == 0:
            misfit -= _add(state, count, chosen, new, row)
            count += 1
        else:
            misfit -= _change(state, count, chosen, new, row)
            count -= new == 0
        state.variances[chosen] = new


@inlined
def _s_and_q(spread: float, fit: float, variance: float) -> tuple[float, float]:
    """Equations (7.104) and (7.105). An active weight's come from Σ and m, because αᵢ − Sᵢ cancels."""
    return (max(-1 / spread - 1 / variance, 0.0), fit / spread) if variance > 0 else (spread, fit)


@compiled
def _best_move(state: Swept, beta: float, tolerance: float) -> tuple[int, float]:
    """Return the weight whose move gains most, or −1, and its new variance."""
    spread, fit, variances, diagonal = state.spread, state.fit, state.variances, state.diagonal
    chosen, new, most = -1, 0.0, 2 * tolerance
    for p in range(len(fit)):
        s, q = _s_and_q(spread[p], fit[p], variances[p])
        best = best_variance(s, q, variances[p], diagonal[p], beta)
        if best == variances[p]:
            continue
        gain, ratio = gain_terms(s, q, variances[p], best, beta)
        if best == 0:  # A deletion is made however little it gains.
            gain += 2 * tolerance + 1e-12
        if gain + ratio - 1 > most and gain + np.log(ratio) > most:  # ln ρ ≤ ρ − 1 saves most logarithms.
            chosen, new, most = p, best, gain + np.log(ratio)
    return chosen, new


@compiled
def _best_exchange(state: Swept, count: int, beta: float, tolerance: float) -> int:
    """Return the active weight whose place a pruned one would fill best, or −1.

    Single moves cannot swap a basis for a better neighbour, since each step of the way loses. A weight at its
    best precision is worth (z − 1 − ln z) / 2, with z = q²/s. That is convex, so its tangent bounds a swap's gain.
    """
    _, diagonal, table, spread, fit, variances, active = state
    chosen, most = -1, 2 * tolerance
    for a in range(count):
        i = active[a]
        own_s, own_q = _s_and_q(spread[i], fit[i], variances[i])
        held, inverse, mean = beta * own_q * own_q / own_s, -1 / spread[i], -fit[i]
        if not held > 1:
            continue
        bar, rivals = (held + most / (1 - 1 / held)) / beta, 0
        for p in range(len(spread)):  # Counting vectorises, and there is seldom a rival.
            s, q = spread[p] + table[a, p] ** 2 * inverse, fit[p] + table[a, p] * mean * inverse
            rivals += (q * q > bar * s) & (variances[p] == 0)
        for p in range(len(spread) if rivals else 0):
            s, q = spread[p] + table[a, p] ** 2 * inverse, fit[p] + table[a, p] * mean * inverse
            if q * q > bar * s and variances[p] == 0 and s > LEAST_NEWS * diagonal[p]:
                gain, ratio = gain_terms(s, q, 0.0, best_variance(s, q, 0.0, diagonal[p], beta), beta)
                gain += np.log(ratio * variances[i] * inverse) - beta * mean * mean * inverse
                if gain > most:
                    chosen, most = i, gain
    return chosen


@compiled
def _add(state: Swept, count: int, i: int, variance: float, row: Floats) -> float:
    """Make weight i active, in row `count` of the table; return the fall in misfit."""
    gram, _, table, spread, fit, _, active = state
    factor, lead = variance / (1 + variance * spread[i]), fit[i]
    for p in range(len(row)):
        row[p], table[count, p] = gram[i, p], 0.0
    for a in range(count):
        scale = gram[i, active[a]]
        for p in range(len(row)):
            row[p] -= scale * table[a, p]
    for a in range(count):
        row[active[a]], table[a, i] = -table[a, i], 0.0
    row[i], spread[i], fit[i], active[count] = 1.0, 0.0, 0.0, i
    return _update(state, count + 1, row, factor, lead)


@compiled
def _change(state: Swept, count: int, i: int, variance: float, row: Floats) -> float:
    """Re-estimate the active weight i, or delete it if `variance` is 0; return the fall in misfit."""
    _, _, table, spread, fit, variances, active = state
    old, place = variances[i], 0
    s, q = _s_and_q(spread[i], fit[i], old)
    while active[place] != i:
        place += 1
    for p in range(len(row)):
        row[p] = table[place, p]
    fall = _update(state, count, row, -1 / (row[i] + old * variance / (old - variance)), -fit[i])
    if variance == 0:  # The last row takes its place.
        active[place], spread[i], fit[i] = active[count - 1], s, q
        for p in range(len(row)):
            table[place, p] = table[count - 1, p]
        for a in range(count - 1):
            table[a, i] = -row[active[a]] / row[i]
    return fall


@compiled
def _update(state: Swept, count: int, row: Floats, factor: float, lead: float) -> float:
    """Apply Σ += factor × row rowᵀ to the table and to all that follows from it; return the fall in misfit."""
    _, _, table, spread, fit, _, active = state
    for a in range(count):
        scale = factor * row[active[a]]
        for p in range(len(row)):
            table[a, p] += scale * row[p]
    for p in range(len(row)):
        spread[p] -= factor * row[p] * row[p]
        fit[p] -= factor * lead * row[p]
    return factor * lead * lead
