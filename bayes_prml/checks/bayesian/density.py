"""A PyMC statement's log density and its automatic derivatives, as functions of one flat vector."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile.mode import Mode
from pytensor.graph.replace import graph_replace
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph

from bayes_prml.core.arrays import Floats


def _in_pairs(_: Any, node: Any) -> list[Any] | None:
    """Split a sum or product of three or more arrays, which PyTensor would evaluate entry by entry in Python."""
    return [reduce(node.op, node.inputs)] if len(node.inputs) > 2 else None


# The graphs are a few matrix products, which NumPy runs well enough, and compiling them (to C or by Numba)
# would take as long as the whole check. Fused loops would run entry by entry here, and so would the
# products that stand in for whole powers.
_INTERPRETED = Mode(linker="py", optimizer="fast_run").excluding(
    "fusion", "local_pow_to_nested_squaring", "cxx_only", "BlasOpt", "inplace"
)
_INTERPRETED = _INTERPRETED.register((in2out(node_rewriter([pt.add, pt.mul])(_in_pairs)), 99))


def without_compiler() -> Any:
    """Return a context in which PyTensor evaluates by NumPy whatever it is asked to, shapes included."""
    return pytensor.config.change_flags(mode="FAST_COMPILE", cxx="")


class Smooth(Protocol):
    """A log density with its gradient, and its negative Hessian along given axes."""

    def __call__(self, x: Floats) -> tuple[float, Floats]: ...

    def curvature(self, x: Floats, axes: Floats) -> Floats: ...


class Density:
    """The log density of a model over its unconstrained free variables, joined in their order."""

    def __init__(self, model: Any, only: str | None = None) -> None:
        """With `only`, the density is that variable's term alone."""
        self.model, self._terms = model, None if only is None else [model[only]]
        with without_compiler():
            initial = model.initial_point(random_seed=0)
        self._x = pt.dvector("x")
        parts = [np.asarray(initial[variable.name]) for variable in model.value_vars]
        ends = np.cumsum([part.size for part in parts])
        self.start: Floats = np.concatenate([part.ravel() for part in parts])
        self._places: dict[Any, slice] = {}
        self._parts = {}
        for variable, part, end in zip(model.value_vars, parts, ends.tolist(), strict=True):
            self._places[variable] = slice(end - part.size, end)
            self._parts[variable] = self._x[self._places[variable]].reshape(part.shape)

    def place(self, name: str) -> slice:
        """Return where a free variable sits in the flat vector."""
        return self._places[self.model.rvs_to_values[self.model[name]]]

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        """Return the log density and its gradient."""
        with np.errstate(all="ignore"):  # far from the mode the density underflows, which callers expect
            value, gradient = self._value_and_gradient(x)
        return float(value), np.array(gradient)

    def value(self, x: Floats) -> float:
        """Return the log density alone."""
        return float(self._value(x))

    def curvature(self, x: Floats, axes: Floats) -> Floats:
        """Return the exact negative Hessian along the columns of `axes`."""
        with np.errstate(all="ignore"):
            products = [self._hessian_times(x, axis) for axis in np.ascontiguousarray(axes.T)]
        hessian: Floats = np.reshape(products, axes.T.shape) @ axes
        return -(hessian + hessian.T) / 2

    def variables(self, points: Floats) -> dict[str, Floats]:
        """Return the model's free and deterministic variables at each point of (chain, draw, size)."""
        wanted = [*self.model.free_RVs, *self.model.deterministics]
        return self._at_each(points, wanted, self.model.replace_rvs_by_values(wanted))

    def log_likelihoods(self, points: Floats) -> dict[str, Floats]:
        """Return each observation's log likelihood at each point. With sample weights the targets are a potential."""
        wanted = [*self.model.observed_RVs, *(each for each in self.model.potentials if each.name == "t")]
        with without_compiler():
            return self._at_each(points, wanted, self.model.logp(wanted, sum=False)) if wanted else {}

    def _at_each(self, points: Floats, named: list[Any], graphs: list[Any]) -> dict[str, Floats]:
        evaluate = self._function([self._x], self._flat(graphs))
        values = [[np.array(value) for value in evaluate(x)] for x in points.reshape(-1, points.shape[-1])]
        return {
            variable.name: np.reshape(column, points.shape[:2] + column[0].shape)
            for variable, column in zip(named, zip(*values, strict=True), strict=True)
        }

    def _flat(self, graphs: list[Any]) -> Any:
        return graph_replace(graphs, self._parts, strict=False)

    @cached_property
    def _logp(self) -> Any:
        # Stabilised before it is differentiated, so that ln softmax survives large logits.
        with without_compiler():
            return rewrite_graph(
                self._flat([self.model.logp(self._terms)])[0], include=("canonicalize", "stabilize")
            )

    @cached_property
    def _gradient(self) -> Any:
        return pt.grad(self._logp, self._x, disconnected_inputs="ignore")

    @cached_property
    def _value(self) -> Any:
        return self._function([self._x], self._logp)

    @cached_property
    def _value_and_gradient(self) -> Any:
        return self._function([self._x], [self._logp, self._gradient])

    @cached_property
    def _hessian_times(self) -> Any:
        axis = pt.dvector("axis")
        product = pt.grad(pt.dot(self._gradient, axis), self._x, disconnected_inputs="ignore")
        return self._function([self._x, axis], product)

    def _function(self, inputs: list[Any], outputs: Any) -> Any:
        with without_compiler():
            return self.model.compile_fn(
                outputs, inputs=inputs, mode=_INTERPRETED, point_fn=False, on_unused_input="ignore"
            )


@dataclass(frozen=True)
class Peak:
    """The mode of a density, and `root` with root @ root.T the inverse of the negative Hessian there."""

    mode: Floats
    root: Floats
    log_density: float
    converged: bool

    @property
    def covariance(self) -> Floats:
        """The covariance of the Laplace approximation, (4.132)."""
        return self.root @ self.root.T

    @property
    def log_evidence(self) -> float:
        """The Laplace approximation to the normaliser, (4.135); exact for a Gaussian."""
        return float(
            self.log_density + len(self.mode) * np.log(2 * np.pi) / 2 + np.linalg.slogdet(self.root)[1]
        )

    @cached_property
    def condition(self) -> float:
        """The condition number of the covariance, once each variable is in its own units."""
        if not self.mode.size:
            return 1.0
        return float(np.linalg.cond(self.root / np.linalg.norm(self.root, axis=1, keepdims=True)) ** 2)


def find_peak(density: Smooth, start: Floats, *, max_iter: int = 100) -> Peak:
    """Climb to the mode by damped Newton steps on the automatic derivatives.

    Each Hessian is taken in the coordinates that the last one whitened, so its error grows only with the
    square root of the condition number.
    """
    x, root, previous = start, np.eye(len(start)), np.inf
    value, gradient = density(x)
    for _ in range(max_iter):
        hessian = density.curvature(x, root)
        if not (np.isfinite(hessian).all() and np.isfinite(value)):
            break
        root = root @ _whitener(hessian)
        slope = root.T @ gradient
        distance = float(np.linalg.norm(slope))
        # Newton's method converges quadratically, so a short step that does not shrink is rounding.
        arrived = distance < 1e-9 or previous / 2 < distance < 1e-3
        if arrived and np.allclose(hessian, np.eye(len(x)), rtol=0, atol=1e-3):
            return Peak(x, root, value, True)
        x, previous = _climb(density, x, root @ slope, value, distance), distance
        value, gradient = density(x)
    return Peak(x, root, value, False)


def _whitener(hessian: Floats) -> Floats:
    """Return W with WᵀHW = I, as far as rounding lets the small eigenvalues be known."""
    diagonal = np.abs(np.diag(hessian))
    units = np.where(diagonal > 0, diagonal, 1.0) ** -0.5
    values, vectors = np.linalg.eigh(hessian * units * units[:, None])
    return np.asarray(units[:, None] * vectors / np.sqrt(np.maximum(np.abs(values), 1e-14)), dtype=np.float64)


def _climb(density: Smooth, x: Floats, step: Floats, value: float, distance: float) -> Floats:
    if distance < 1e-2:  # the gain may be below the rounding of the density
        return x + step
    for halvings in range(60):
        trial: Floats = x + step / 2**halvings
        if density(trial)[0] > value:
            return trial
    return x
