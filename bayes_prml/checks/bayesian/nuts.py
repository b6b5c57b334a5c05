"""NUTS on a PyMC statement, and whether the run can be believed."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr

from bayes_prml.checks import stack
from bayes_prml.checks.bayesian.density import Density, Peak, find_peak
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.core.arrays import Floats
from bayes_prml.core.progress import announce

CHAINS = 4
TUNE = 150
# The bounds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), for four chains.
MAX_R_HAT = 1.01
MIN_EFFECTIVE_SIZE = 400

LogDensity = Callable[[Floats], tuple[float, Floats]]


@dataclass(frozen=True)
class Chains:
    """Draws of shape (chain, draw, size), the sampler's statistics, and the diagnostics."""

    points: Floats
    statistics: xr.Dataset
    r_hat: float
    effective_size: float

    @property
    def divergences(self) -> int:
        """The number of divergent transitions after tuning."""
        return int(self.statistics["diverging"].sum())

    @property
    def converged(self) -> bool:
        """Whether all three diagnostics are in bounds."""
        return self.r_hat <= MAX_R_HAT and self.effective_size >= MIN_EFFECTIVE_SIZE and not self.divergences

    def judge(self, comparisons: Comparisons) -> None:
        """Make the diagnostics part of the verdict."""
        size = self.effective_size
        comparisons.require("NUTS: largest R-hat", self.r_hat, MAX_R_HAT, self.r_hat <= MAX_R_HAT)
        comparisons.require(
            "NUTS: least effective sample size", size, MIN_EFFECTIVE_SIZE, size >= MIN_EFFECTIVE_SIZE
        )
        comparisons.require("NUTS: divergences", self.divergences, 0, not self.divergences)

    def report(self, comparisons: Comparisons, label: str) -> None:
        """Record the diagnostics of a run on which no verdict rests."""
        comparisons.report(f"{label}: largest R-hat", reference=self.r_hat)
        comparisons.report(f"{label}: least effective sample size", reference=self.effective_size)
        comparisons.report(f"{label}: divergences", reference=self.divergences)
        if not self.converged:
            comparisons.note(
                f'The "{label}" run missed a convergence bound, so its reported figures are rough.'
            )


def sample(
    log_density: LogDensity, peak: Peak, rng: np.random.Generator, *, draws: int, target_accept: float = 0.8
) -> Chains:
    """Run nutpie's NUTS, with the statement's own Hessian at `peak` as its first mass matrix.

    A mass matrix changes how fast the chains mix and never what they converge to.
    """
    import nutpie  # after `stack`, which imports ArviZ quietly
    from nutpie.compiled_pyfunc import from_pyfunc

    announce(f"Check: sampling {CHAINS} chains of {draws} draws")
    size, lock = len(peak.mode), Lock()

    def whitened(z: Floats) -> tuple[float, Floats]:
        with lock, np.errstate(all="ignore"):  # the chains' threads share one PyTensor function
            value, gradient = log_density(peak.mode + peak.root @ z)
            return value - peak.log_density, gradient @ peak.root

    compiled = from_pyfunc(
        size,
        lambda: whitened,
        lambda *_: lambda z: {"z": np.array(z)},
        [np.dtype(float)],
        [(size,)],
        ["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(size),
    )
    settings = {"chains": CHAINS, "tune": TUNE, "cores": 1, "progress_bar": False, "save_warmup": False}
    seed = int(rng.integers(1, 2**31))
    # A blocking call would swallow Ctrl-C and return half a trace.
    sampler = nutpie.sample(
        compiled, draws=draws, seed=seed, target_accept=target_accept, blocking=False, **settings
    )
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    points = peak.mode + stack.group(trace, "posterior")["z"].values @ peak.root.T
    statistics = stack.group(trace, "sample_stats")[["diverging", "energy", "depth", "n_steps", "step_size"]]
    return Chains(points, statistics.drop_attrs(), *stack.mixing(points))


def _labelled(model: Any, draws: dict[str, Floats], run: Chains) -> xr.Dataset:
    """Give arrays of draws the model's own dimensions and coordinates."""
    variables = {}
    for name, values in draws.items():
        given = [*model.named_vars_to_dims.get(name, ()), *[None] * values.ndim][: values.ndim - 2]
        dims = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given)]
        variables[name] = (("chain", "draw", *dims), values)
    posterior = xr.Dataset(variables, coords=run.statistics.coords)
    known = {dim: list(labels) for dim, labels in model.coords.items() if labels is not None}
    return posterior.assign_coords({dim: labels for dim, labels in known.items() if dim in posterior.dims})


def sample_model(model: Any, draws: int, target_accept: float, rng: np.random.Generator) -> Any:
    """Sample any statement with continuous variables, and return ArviZ's container."""
    if model.discrete_value_vars or not model.value_vars:
        raise ValueError("NUTS needs a model whose free variables are all continuous, and at least one.")
    density = Density(model)
    peak = find_peak(density, density.start)
    if not peak.converged:
        raise ValueError("The model's density has no mode that Newton's method can find; use pymc.sample.")
    run = sample(density, peak, rng, draws=draws, target_accept=target_accept)
    groups = {
        "posterior": density.variables(run.points),
        "log_likelihood": density.log_likelihoods(run.points),
    }
    datasets = {name: _labelled(model, draws, run) for name, draws in groups.items() if draws}
    return stack.container({**datasets, "sample_stats": run.statistics})
