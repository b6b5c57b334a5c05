"""What a check needs to know of a likelihood. It restates the solver's, and shares no code with that."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import Training
from bayes_prml.core.arrays import Floats, Ints

if TYPE_CHECKING:
    from bayes_prml.checks.bayesian.posterior import FittedPosterior
    from bayes_prml.checks.bayesian.probes import Probes
    from bayes_prml.checks.bayesian.reference import Reference

Rows = Ints | slice


class Likelihood(ABC):
    """The likelihood of a model's training rows. Outputs have shape (..., rows, K)."""

    # Whether the posterior is Gaussian. If it is not, the fit is Laplace's approximation.
    exact: ClassVar[bool] = False
    prediction: ClassVar[str] = "mean"  # what `response` is called in the table
    # Gaussian noise has a precision, which may be learned up to a bound. Elsewhere these stay as they are.
    beta, learned_beta, greatest_beta = 1.0, False, np.inf
    offset = 0.0  # what the fit took off y
    log_jacobian = 0.0  # of a transform of y. It is in the model's evidence, and not in the statement's.
    # Whether `linearise` gives the Hessian itself. Where that could be negative, the fit defines another curvature.
    true_curvature = True

    def __init__(self, data: Training) -> None:
        self.data, self.t, self.weights = data, data.y, data.weights
        self.attributes: dict[str, Any] = {}  # for the observed data in ArviZ's container

    @property
    def precisions(self) -> Floats:
        """Roughly how precisely each row fixes its output, which sets the scale of rounding errors."""
        return self.beta * self.weights

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: "FittedPosterior",
        reference: "Reference",
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        """Judge that any further parameters, such as a dispersion, are within `tol` nats of their best."""
        return

    def joint_statement(self, posterior: "FittedPosterior") -> Any:
        """State the model with the weights of a second model free as well, if there is one."""
        return None

    @abstractmethod
    def statement(self, posterior: "FittedPosterior", alpha: Any, at: Rows, hierarchical: bool) -> Any:
        """State the model in PyMC on these rows. `alpha` is the weights' precisions, or their `Hyperprior`."""

    @abstractmethod
    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        """Return each row's weighted log likelihood, shape (..., rows)."""

    @abstractmethod
    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        """Return U (N, K, K) and r (N, K): near `outputs`, row n's log likelihood is a constant − ½‖rₙ − UₙΔaₙ‖².

        UᵀU is the B of (7.111), and r carries the linearised targets (7.117).
        """

    @abstractmethod
    def response(self, outputs: Floats, at: Rows) -> Floats:
        """Return the mean of the target, or each class's probability, given the outputs."""

    @abstractmethod
    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        """Draw a target for each row of outputs."""

    @abstractmethod
    def compare_predictions(
        self, comparisons: Comparisons, probes: "Probes", reference: "Reference"
    ) -> Floats:
        """Hold the estimator's predictions against the reference's. Return what the posterior alone predicts there."""
