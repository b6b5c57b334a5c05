"""Holds a fitted estimator against its declarative statement. PyMC and CVXPY load only when a check runs."""

from bayes_prml.checks.api import cross_check, draw_posterior, sample_statement
from bayes_prml.checks.result import CheckResult

__all__ = ["CheckResult", "cross_check", "draw_posterior", "sample_statement"]
