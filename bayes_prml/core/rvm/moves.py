"""Tipping and Faul's single moves (add, delete, re-estimate), made one after another within a small pool.

Everything is in the units of `model`, and a prior is held as its variance v = 1/λ, which is 0 when pruned.
"""

import numpy as np

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.compiled import compiled, inlined

# λᵢ stays above this fraction of Hᵢᵢ. That bounds the condition of H + Λ, so s and q keep a few digits.
LEAST_RIDGE = 1e-12
# A function with sᵢ below this fraction of Hᵢᵢ is, to working precision, one that the model has already.
# Adding it would only get round the bound above, at the price of hundreds of near copies.
LEAST_NEWS = 1e-10


@inlined
def _best_variance(s: float, q: float, old: float, diagonal: float, beta: float) -> float:
    """Equation (7.101), or 0 where q² ≤ s."""
    if not (
        s > (1e-3 * LEAST_RIDGE if old else LEAST_NEWS) * diagonal and diagonal > 1e-200 and beta * q * q > s
    ):
        return 0.0
    return min((beta * q * q - s) / s / s, 1 / (LEAST_RIDGE * diagonal))


@inlined
def _gain_terms(s: float, q: float, old: float, new: float, beta: float) -> tuple[float, float]:
    """Return a and ρ such that (7.97) rises by (a + ln ρ) / 2, in a form that does not cancel."""
    before, after = 1 + old * s, 1 + new * s
    return beta * q * q * (new - old) / (before * after), before / after


@compiled
def best_moves(
    s: Floats, q: Floats, variances: Floats, diagonal: Floats, beta: float
) -> tuple[Floats, Floats]:
    """Return each weight's best prior variance, the others held, and the nats that moving there gains."""
    best, gains = np.empty(len(s)), np.zeros(len(s))
    for i in range(len(s)):
        best[i] = _best_variance(s[i], q[i], variances[i], diagonal[i], beta)
        if variances[i] == 0 and s[i] < 2 * LEAST_NEWS * diagonal[i]:
            best[i] = (
                0.0  # Stricter than `climb`, so that rounding cannot ask for a move that it would refuse.
            )
        if best[i] != variances[i]:
            fit, ratio = _gain_terms(max(s[i], 0.0), q[i], variances[i], best[i], beta)
            gains[i] = (fit + np.log(ratio)) / 2
    return best, gains


@compiled
def _update(
    table: Floats,
    active: Ints,
    count: int,
    row: Floats,
    factor: float,
    lead: float,
    spread: Floats,
    fit: Floats,
) -> None:
    """Apply Σ += factor × row rowᵀ to the table and to all that follows from it."""
    for a in range(count):
        scale = factor * row[active[a]]
        for p in range(len(row)):
            table[a, p] += scale * row[p]
    for p in range(len(row)):
        spread[p] -= factor * row[p] * row[p]
        fit[p] -= factor * lead * row[p]


@inlined
def _active_s_and_q(spread: float, fit: float, variance: float) -> tuple[float, float]:
    """Equations (7.104) and (7.105), from Σ and m because αᵢ − Sᵢ cancels."""
    return max(-1 / spread - 1 / variance, 0.0), fit / spread


@compiled
def _best_exchange(
    table: Floats,
    active: Ints,
    count: int,
    spread: Floats,
    fit: Floats,
    variances: Floats,
    diagonal: Floats,
    beta: float,
    most: float,
) -> int:
    """Return the active weight whose place a pruned one would fill better by over `most` / 2 nats, or −1.

    Single moves cannot swap a basis for a better neighbour, since each step of the way loses. A weight at its
    best precision is worth (z − 1 − ln z) / 2, with z = q²/s. That is convex, so its tangent bounds a swap's gain.
    """
    chosen = -1
    for a in range(count):
        i = active[a]
        own_s, own_q = _active_s_and_q(spread[i], fit[i], variances[i])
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
                gain, ratio = _gain_terms(s, q, 0.0, _best_variance(s, q, 0.0, diagonal[p], beta), beta)
                gain += np.log(ratio * variances[i] * inverse) - beta * mean * mean * inverse
                if gain > most:
                    chosen, most = i, gain
    return chosen


@compiled
def climb(
    gram: Floats,
    table: Floats,
    spread: Floats,
    fit: Floats,
    variances: Floats,
    misfit: float,
    noise: tuple[float, float, float],
    tolerance: float,
    max_steps: int,
    exchanging: bool,
) -> int:
    """Make the best move until none gains `tolerance`, changing `variances` in place; count the moves.

    The state is H + Λ swept on the active weights, so a move is one rank-one update, free of N:

    ========  =================  ===================
    ..        active weight p    pruned weight p
    ========  =================  ===================
    table     column p of Σ      Σ H[active, p]
    spread    −Σₚₚ               Sₚ
    fit       −mₚ                Qₚ
    ========  =================  ===================

    `table` has room for the whole pool, and begins with a row for each active weight, in order.
    """
    size = len(variances)
    active, count = np.empty(size, np.intp), 0
    for p in range(size):
        if variances[p] > 0:
            active[count], count = p, count + 1
    row, diagonal = np.empty(size), np.empty(size)
    for p in range(size):
        diagonal[p] = gram[p, p]

    just_exchanged = False
    for step in range(max_steps):
        beta = max(noise[1], noise[0] / max(misfit, noise[0] / noise[2]))
        chosen, most, new, chosen_s, chosen_q = -1, 2 * tolerance, 0.0, 0.0, 0.0
        for p in range(size):
            s, q = spread[p], fit[p]
            if variances[p] > 0:
                s, q = _active_s_and_q(s, q, variances[p])
            best = _best_variance(s, q, variances[p], diagonal[p], beta)
            if best == variances[p]:
                continue
            gain, ratio = _gain_terms(s, q, variances[p], best, beta)
            if best == 0:  # A deletion is made however little it gains.
                gain += 2 * tolerance + 1e-12
            if gain + ratio - 1 > most and gain + np.log(ratio) > most:  # ln ρ ≤ ρ − 1 saves most logarithms.
                chosen, most, new, chosen_s, chosen_q = p, gain + np.log(ratio), best, s, q
        # Exchanges wait until single moves are exhausted, so they can only improve on where those lead.
        just_exchanged = chosen < 0 and exchanging and not just_exchanged and step + 1 < max_steps
        if just_exchanged:  # Delete the weight; the next move adds its successor.
            chosen = _best_exchange(table, active, count, spread, fit, variances, diagonal, beta, most)
            chosen_s, chosen_q = _active_s_and_q(spread[chosen], fit[chosen], variances[chosen])
        if chosen < 0:
            return step
        i, old = chosen, variances[chosen]
        if old == 0:
            for p in range(size):
                row[p] = gram[i, p]
            for a in range(count):
                scale = gram[i, active[a]]
                for p in range(size):
                    row[p] -= scale * table[a, p]
            for a in range(count):
                row[active[a]], table[a, i] = -table[a, i], 0.0
            for p in range(size):
                table[count, p] = 0.0
            row[i], spread[i], fit[i], active[count] = 1.0, 0.0, 0.0, i
            count += 1
            factor, lead = new / (1 + new * chosen_s), chosen_q
            _update(table, active, count, row, factor, lead, spread, fit)
        else:
            place = 0
            while active[place] != i:
                place += 1
            for p in range(size):
                row[p] = table[place, p]
            factor, lead = -1 / (row[i] + old * new / (old - new)), -fit[i]
            _update(table, active, count, row, factor, lead, spread, fit)
            if new == 0:
                count -= 1
                active[place], spread[i], fit[i] = active[count], chosen_s, chosen_q
                for p in range(size):
                    table[place, p] = table[count, p]
                for a in range(count):
                    table[a, i] = -row[active[a]] / row[i]
        misfit -= factor * lead * lead
        variances[i] = new
    return max_steps
