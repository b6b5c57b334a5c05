"""Makes one move after another within a working set. Each is a rank-one update, whose cost does not grow with N."""

from typing import NamedTuple

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled, inlined
from bayes_prml.core.solvers.moves import COLLINEARITY_THRESHOLD, best_variance, gain_terms, penalty_paid


class Swept(NamedTuple):
    """H + Λ swept on the active weights, which keeps its digits where updates of Σ alone lose them.

    ========  ===============  ===============
    ..        active weight p  pruned weight p
    ========  ===============  ===============
    table     column p of Σ    Σ H[active, p]
    sparsity  −Σₚₚ             Sₚ
    quality   −mₚ              Qₚ
    ========  ===============  ===============

    `table` and `active` are long enough for the whole working set. Row a of `table` belongs to the weight `active[a]`.
    """

    gram: Floats
    diagonal: Floats
    table: Floats
    sparsity: Floats
    quality: Floats
    variances: Floats
    active: Ints
    penalties: Floats
    floors: Floats


@compiled
def climb(
    state: Swept,
    count: int,
    misfit: float,
    noise: tuple[float, float, float],
    tolerance: float,
    max_steps: int,
    exchanging: bool,
) -> tuple[int, float]:
    """Make the best move, in place, until none gains `tolerance`; return the new `count` and `misfit`.

    `count` is the number of active weights.
    """
    row, just_exchanged = np.empty(len(state.quality)), False
    for step in range(max_steps):
        beta = max(noise[1], noise[0] / max(misfit, noise[0] / noise[2]))
        chosen, new = _best_move(state, beta, tolerance)
        # Exchanges wait until single moves are exhausted, so they can only improve on where those lead.
        just_exchanged = chosen < 0 and exchanging and not just_exchanged and step + 1 < max_steps
        if just_exchanged:  # Delete the weight; the next move adds its successor.
            chosen, new = _best_exchange(state, count, beta, tolerance), 0.0
        if chosen < 0:
            break
        if state.variances[chosen] == 0:
            misfit -= _add(state, count, chosen, new, row)
            count += 1
        else:
            misfit -= _change(state, count, chosen, new, row)
            count -= new == 0
        state.variances[chosen] = new
    return count, misfit


@inlined
def _s_and_q(sparsity: float, quality: float, variance: float) -> tuple[float, float]:
    """Equations (7.104) and (7.105). An active weight's come from Σ and m, because αᵢ − Sᵢ cancels."""
    return (
        (max(-1 / sparsity - 1 / variance, 0.0), quality / sparsity) if variance > 0 else (sparsity, quality)
    )


@compiled
def _best_move(state: Swept, beta: float, tolerance: float) -> tuple[int, float]:
    """Return the weight whose move gains most, or −1, and its new variance."""
    sparsity, quality, variances, diagonal = state.sparsity, state.quality, state.variances, state.diagonal
    chosen, new, most, penalties = -1, 0.0, 2 * tolerance, state.penalties
    for p in range(len(quality)):
        s, q = _s_and_q(sparsity[p], quality[p], variances[p])
        best = best_variance(s, q, variances[p], diagonal[p], beta, penalties[p], state.floors[p])
        if best == variances[p]:
            continue
        gain, ratio = gain_terms(s, q, variances[p], best, beta)
        gain -= 2 * penalty_paid(variances[p], best, penalties[p])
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
    _, diagonal, table, sparsity, quality, variances, active, penalties, floors = state
    chosen, most = -1, 2 * tolerance
    for a in range(count):
        i = active[a]
        own_s, own_q = _s_and_q(sparsity[i], quality[i], variances[i])
        held, inverse, mean = beta * own_q * own_q / own_s, -1 / sparsity[i], -quality[i]
        if not held > 1:
            continue
        bar, rivals = (held + most / (1 - 1 / held)) / beta, 0
        for p in range(len(sparsity)):  # Counting vectorises, and there is seldom a rival.
            s, q = sparsity[p] + table[a, p] ** 2 * inverse, quality[p] + table[a, p] * mean * inverse
            rivals += (q * q > bar * s) & (variances[p] == 0)
        for p in range(len(sparsity) if rivals else 0):
            s, q = sparsity[p] + table[a, p] ** 2 * inverse, quality[p] + table[a, p] * mean * inverse
            if q * q > bar * s and variances[p] == 0 and s > COLLINEARITY_THRESHOLD * diagonal[p]:
                best = best_variance(s, q, 0.0, diagonal[p], beta, penalties[p], floors[p])
                gain, ratio = gain_terms(s, q, 0.0, best, beta)
                gain += 2 * (penalties[i] - penalties[p])
                gain += np.log(ratio * variances[i] * inverse) - beta * mean * mean * inverse
                if gain > most and best > 0:
                    chosen, most = i, gain
    return chosen


@compiled
def _add(state: Swept, count: int, i: int, variance: float, row: Floats) -> float:
    """Make weight i active, in row `count` of the table; return the fall in misfit."""
    gram, _, table, sparsity, quality, _, active, _, _ = state
    factor, lead = variance / (1 + variance * sparsity[i]), quality[i]
    for p in range(len(row)):
        row[p], table[count, p] = gram[i, p], 0.0
    for a in range(count):
        scale = gram[i, active[a]]
        for p in range(len(row)):
            row[p] -= scale * table[a, p]
    for a in range(count):
        row[active[a]], table[a, i] = -table[a, i], 0.0
    row[i], sparsity[i], quality[i], active[count] = 1.0, 0.0, 0.0, i
    return _update(state, count + 1, row, factor, lead)


@compiled
def _change(state: Swept, count: int, i: int, variance: float, row: Floats) -> float:
    """Re-estimate the active weight i, or delete it if `variance` is 0; return the fall in misfit."""
    _, _, table, sparsity, quality, variances, active, _, _ = state
    old, place = variances[i], 0
    s, q = _s_and_q(sparsity[i], quality[i], old)
    while active[place] != i:
        place += 1
    for p in range(len(row)):
        row[p] = table[place, p]
    fall = _update(state, count, row, -1 / (row[i] + old * variance / (old - variance)), -quality[i])
    if variance == 0:  # The last row takes its place.
        active[place], sparsity[i], quality[i] = active[count - 1], s, q
        for p in range(len(row)):
            table[place, p] = table[count - 1, p]
        for a in range(count - 1):
            table[a, i] = -row[active[a]] / row[i]
    return fall


@compiled
def _update(state: Swept, count: int, row: Floats, factor: float, lead: float) -> float:
    """Apply Σ += factor × row rowᵀ to the table and to all that follows from it; return the fall in misfit."""
    _, _, table, sparsity, quality, _, active, _, _ = state
    for a in range(count):
        scale = factor * row[active[a]]
        for p in range(len(row)):
            table[a, p] += scale * row[p]
    for p in range(len(row)):
        sparsity[p] -= factor * row[p] * row[p]
        quality[p] -= factor * lead * row[p]
    return factor * lead * lead
