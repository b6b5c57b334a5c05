"""What every family shares. The class states the model; an instance owns some rows, and sums over them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, cast

import numpy as np

from bayes_prml.core.arrays import Floats, Ints, consecutive_slices
from bayes_prml.core.families.observations import Observations
from bayes_prml.core.solvers.effort import Solver
from bayes_prml.core.solvers.posterior import NoiseRange, Posterior
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.terms.products import squared_lengths
from bayes_prml.core.transforms import Limited, Transform
from bayes_prml.core.workers import Workers

if TYPE_CHECKING:
    from bayes_prml.core.families.laplace import LaplaceFamily
    from bayes_prml.core.families.response import Response


class Outputs(NamedTuple):
    """What a family turns into a distribution: the posterior of the K outputs at n rows, and the noise there."""

    means: Floats  # (n, K)
    covariances: Floats  # (n, K, K)
    noise: Floats  # (n,), its squared scale; zeros under a family that has none
    include_noise: bool  # False asks for the distribution of the target's mean, and not of the target
    parameters: Mapping[str, float]  # the family's own
    transform: Transform | Limited
    exposure: Floats | float = 1.0  # Its logarithm is in the means already.


class Own(NamedTuple):
    """What a fit has settled besides the weights and their precisions."""

    offset: float
    scale: float
    parameters: Mapping[str, float]
    log_noise: Callable[[Floats], Floats] | None = None  # the noise model's output at any rows


@dataclass(frozen=True)
class RowDesign:
    """Some of the weights, with the output that each feeds and their functions as rows of `values` (Φᵀ)."""

    numbers: Ints
    outputs: Ints
    values: Floats

    def __getitem__(self, positions: Ints) -> "RowDesign":
        return RowDesign(self.numbers[positions], self.outputs[positions], self.values[positions])

    def by_output(self, n_outputs: int) -> list[slice]:
        if n_outputs == 1:
            return [slice(None)]
        return consecutive_slices(np.bincount(self.outputs, minlength=n_outputs))

    def combine(self, weights: Floats, n_outputs: int) -> Floats:
        """Return the outputs at every row, shape (outputs, N)."""
        return np.array([weights[own] @ self.values[own] for own in self.by_output(n_outputs)])

    def project(self, slopes: Floats) -> Floats:
        """Return φᵢᵀv for each weight, where v is the row of `slopes` (outputs, N) for its own output."""
        return np.concatenate(
            [self.values[own] @ slopes[k] for k, own in enumerate(self.by_output(len(slopes)))]
        )


class Family(ABC):
    """The `posterior.Sums` of some observations, and the way from a model's outputs to its predictions."""

    target: ClassVar[Literal["amount", "class", "residual"]] = "amount"
    link: ClassVar[Literal["identity", "log", "logit"]]  # The output is this function of the target's mean.
    # Which of "transform", "noise", "noise_precision" and "y_std" it cannot be combined with, and why.
    refuses: ClassVar[Mapping[str, str]] = {}
    quadratic: ClassVar[bool] = False
    has_own_parameters = False  # such as a dispersion, which `alternation` then learns beside the precisions
    noise = NoiseRange(1.0, 1.0, 1.0)
    offset, scale = 0.0, 1.0  # The solver's outputs are the caller's less `offset`, over `scale`.

    def __init__(self, dictionary: Dictionary, n_outputs: int = 1) -> None:
        self.dictionary, self.n_outputs = dictionary, n_outputs
        self.n_weights, self.n_rows = n_outputs * dictionary.size, dictionary.n_rows
        self.memory = dictionary.workers.memory

    @classmethod
    @abstractmethod
    def problems(cls, dictionary: Dictionary, observed: Observations, response: "Response") -> list["Family"]:
        """Return the independent problems that these observations pose. Usually there is one."""

    @classmethod
    def given(
        cls, dictionary: Dictionary, observed: Observations, response: "Response", own: Own
    ) -> list["LaplaceFamily"]:
        """Return the problems of a block of rows in a staged fit, under parameters that were found elsewhere."""
        return cast(list["LaplaceFamily"], cls.problems(dictionary, observed, response))

    @staticmethod
    def require_domain(y: Floats, name: str) -> None:
        """Raise a ValueError for amounts that cannot occur under this family, which the table calls `name`."""
        return

    @staticmethod
    @abstractmethod
    def predictive(outputs: Outputs) -> Any:
        """Return the targets' distribution, given the posterior of the outputs. Exports run this too: see `tracing`."""

    @staticmethod
    def rough_outputs(observed: Observations) -> Floats:
        """Return what each observation of an amount says of the output by itself, for first guesses and bounds."""
        return observed.y

    @abstractmethod
    def posterior(
        self, design: RowDesign, ridges: Floats, start: Floats, gram: Floats | None = None
    ) -> Posterior: ...

    @abstractmethod
    def gram(self, posterior: Posterior, design: RowDesign) -> Floats: ...

    @abstractmethod
    def gradient(self, posterior: Posterior, design: RowDesign) -> Floats: ...

    @abstractmethod
    def scan(self, posterior: Posterior, numbers: Ints) -> Floats: ...

    @property
    def is_one_quadratic(self) -> bool:
        """Whether one expansion in the weights is the whole likelihood."""
        return self.quadratic and not self.has_own_parameters

    def design(self, numbers: Ints) -> RowDesign:
        outputs, functions = np.divmod(numbers, self.dictionary.size)
        return RowDesign(numbers, outputs, self.dictionary.values(functions))

    def with_noise(self, noise: NoiseRange) -> Self:
        other = copy(self)
        other.noise = noise
        return other

    def rough_scan(self, posterior: Posterior) -> Floats | None:
        return None

    def jointly_likely(self, beta: float) -> Posterior | None:
        return None

    def carried_over(self, other: Posterior) -> Posterior:
        """Return the posterior with the functions and precisions of another likelihood's. Here β must be 1."""
        return self.posterior(cast(RowDesign, other.design), other.beta * other.ridges, other.mean)

    def refitted(self, posterior: Posterior) -> tuple["Family", float]:
        """Return this likelihood with the own parameters that suit `posterior` best, and the nats that they gain."""
        return self, 0.0

    def reselected(self, posterior: Posterior, solver: Solver) -> "Family | None":
        """Return this likelihood with a better choice of its own functions, if it has any and a move gains."""
        return None

    def log_evidence(self, posterior: Posterior) -> float:
        """Return the log evidence for the targets in the caller's units."""
        return posterior.log_evidence

    def parameters(self, posterior: Posterior) -> dict[str, float]:
        """Return the family's own fitted parameters by name, in the caller's units."""
        return {}

    def noise_model(self) -> "tuple[Family, Posterior] | None":
        """Return the fit of the logarithm of the noise variance, if that varies."""
        return None


def output_moments(posterior: Posterior) -> tuple[Floats, Floats]:
    """Return the posterior mean and variance of the one output at each distinct row."""
    values = cast(RowDesign, posterior.design).values
    return posterior.mean @ values, squared_lengths(posterior.whitener, values, Workers()) / posterior.beta
