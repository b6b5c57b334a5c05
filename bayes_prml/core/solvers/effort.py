"""Which solver maximises the evidence, and how exactly."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Solver:
    name: str = "sequential"  # or "staged", or "reestimate"
    tol: float = 1e-3  # It stops when no single move gains this many nats.
    max_iter: int | None = None  # rounds or sweeps; None is the solver's own cap
    group_moves: bool = True  # whether to look for functions that pay their penalties only together
    rough: bool = False  # whether a family's own parameters may stop short of where a check would accept them


# For a fit that only serves to compare settings on held-out rows, and for one that only serves as a start.
COMPARING = Solver(tol=0.03, max_iter=30, rough=True)
STARTING = Solver(tol=0.1, max_iter=30, group_moves=False, rough=True)
