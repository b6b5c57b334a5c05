"""What the checks' likelihoods of a positive mean share: the log link, and judging one parameter of their own."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize_scalar

from bayes_prml.checks.bayesian.density import Density
from bayes_prml.checks.bayesian.likelihood import Rows
from bayes_prml.checks.bayesian.posterior import FittedPosterior
from bayes_prml.checks.bayesian.predictions import Answers, RegressionLikelihood
from bayes_prml.checks.bayesian.reference import Reference
from bayes_prml.checks.bayesian.scalars import curve_moments, judge_scalars
from bayes_prml.checks.comparisons import Comparisons
from bayes_prml.checks.data import OtherData, Training
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.models.bayesian import Hyperprior

_WIDEST = 2.0  # A target's distribution allows for no greater variance of the output.


class LogLinkLikelihood(RegressionLikelihood):
    """The target's mean is exp(output + offset) times any exposure. `value` is that of any `parameter`."""

    exponential = True
    # Its name in the record and as the statement's keyword, its least value, and its greatest.
    parameter: ClassVar[tuple[str, float, float] | None] = None

    def __init__(self, data: Training) -> None:
        super().__init__(data)
        if data.given.y_std is not None:
            raise OtherData("This likelihood's scatter follows from its mean, so it takes no y_std.")
        self.exposure = np.ones(len(self.t)) if data.given.exposure is None else data.given.exposure
        self.usual_exposure = float(np.median(self.exposure))
        self.value: float = data.record.parameters.get(self.parameter[0], 0.0) if self.parameter else 0.0
        if self.parameter and not self.value > 0:
            raise OtherData(f"The model has no positive {self.parameter[0]}.", "Fit it again.")

    @abstractmethod
    def regression(self, design: Floats, t: Floats, **keywords: Any) -> Any:
        """Call the statement, with `weight_precision`, `offset`, `sample_weight` and the parameter."""

    @abstractmethod
    def targets(self, means: Floats) -> Any:
        """Return SciPy's distribution of targets with these means."""

    @abstractmethod
    def derivatives(self, means: Floats) -> tuple[Floats, Floats]:
        """Return the slope of each row's log density in its output, and the negative of its second derivative."""

    def shipped(self, mean: Floats, variance: Floats, noise: Floats) -> Answers:
        return self.expected(mean, np.minimum(variance, _WIDEST), noise)

    def targets_at(self, means: Floats, at: Rows) -> Any:
        """A family whose scatter depends on the exposure needs to know the rows."""
        return self.targets(means)

    def of_rows(self, at: Rows) -> dict[str, Floats]:
        exposed = {} if self.data.given.exposure is None else {"exposure": self.exposure[at]}
        return {"sample_weight": self.weights[at], **exposed}

    def statement(self, posterior: FittedPosterior, alpha: Any, at: Rows, hierarchical: bool) -> Any:
        own = {self.parameter[0]: self.value} if self.parameter else {}
        keywords = {"weight_precision": alpha, "offset": self.offset, **self.of_rows(at)}
        return self.regression(posterior.design[at], self.t[at], **keywords, **own)

    def log_likelihood(self, outputs: Floats, at: Rows = slice(None)) -> Floats:
        targets = self.targets_at(self.response(outputs, at), at)
        log_density = targets.logpmf if hasattr(targets.dist, "pmf") else targets.logpdf
        return np.asarray(self.weights[at] * log_density(self.t[at]))

    def linearise(self, outputs: Floats) -> tuple[Floats, Floats]:
        slope, curvature = self.derivatives(self.response(outputs, slice(None)))
        root = np.sqrt(self.weights * curvature)
        return root[:, None, None], (self.weights * slope / root)[:, None]

    def response(self, outputs: Floats, at: Rows) -> Floats:
        return np.exp(outputs[..., 0] + self.offset) * self.exposure[at]

    def draw(self, outputs: Floats, at: Rows, rng: np.random.Generator) -> Any:
        return self.targets_at(self.response(outputs, at), at).rvs(size=outputs.shape[:-1], random_state=rng)

    def rough(self, at: Ints) -> Floats:
        return np.asarray(np.log(self.t[at]))

    def check_own_parameters(
        self,
        comparisons: Comparisons,
        posterior: FittedPosterior,
        reference: Reference,
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        """The parameter maximises the log likelihood, averaged to second order over the posterior of the outputs.

        The statement gives that average, if it has one weight which moves each row's output by its own deviation.
        """
        if self.parameter is None:
            return
        (name, *limits), (means, variances) = self.parameter, curve_moments(posterior.design, reference)
        keywords = {"weight_precision": 1.0, "offset": means + self.offset, **self.of_rows(slice(None))}
        statement = self.regression(
            np.sqrt(variances)[:, None], self.t, **keywords, **{name: Hyperprior(self.value)}
        )
        density = Density(statement, only="t")
        weight = np.eye(2)[:, density.place("w")]

        def loss(log_value: float) -> float:
            point = log_value * (1 - weight[:, 0])
            return float(density.curvature(point, weight)[0, 0]) / 2 - density.value(point)

        # Towards a bound the density may be flat, so the search starts from the best of a coarse grid.
        grid = np.linspace(np.log(limits[0]), np.log(limits[1]), 15)
        place = int(np.argmin([loss(each) for each in grid]))
        around = grid[np.clip([place - 1, place + 1], 0, len(grid) - 1)]
        best = minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 1e-6})
        values, gain = {name: (self.value, float(np.exp(best.x)))}, loss(np.log(self.value)) - best.fun
        judge_scalars(comparisons, values, gain, tol, sampled=self.data.from_a_sample)
