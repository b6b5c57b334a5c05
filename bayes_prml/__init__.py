"""Bayesian curve fitting and sparse kernel machines, each checkable against a declarative statement."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayes_prml._version import __version__

if TYPE_CHECKING:
    from bayes_prml.automatic import AutoRVC, AutoRVR
    from bayes_prml.checks import cross_check, draw_posterior
    from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
    from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor
    from bayes_prml.estimators.rvm.linear import SparseBayesClassifier, SparseBayesRegressor
    from bayes_prml.estimators.rvm.rvc import RVC
    from bayes_prml.estimators.rvm.rvr import RVR
    from bayes_prml.estimators.svm.nu import NuSVC, NuSVR, OneClassSVM
    from bayes_prml.estimators.svm.platt import PlattScaling
    from bayes_prml.estimators.svm.svc import SVC
    from bayes_prml.estimators.svm.svr import SVR
    from bayes_prml.exports import export
    from bayes_prml.forecasting import forecast
    from bayes_prml.persistence.model_file import load, save
    from bayes_prml.simulators import sensitivity, suggest

__all__ = [
    "RVC",
    "RVR",
    "SVC",
    "SVR",
    "AutoRVC",
    "AutoRVR",
    "BayesianPolynomialRegressor",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "PlattScaling",
    "PolynomialRegressor",
    "SparseBayesClassifier",
    "SparseBayesRegressor",
    "__version__",
    "cross_check",
    "draw_posterior",
    "export",
    "forecast",
    "load",
    "save",
    "sensitivity",
    "suggest",
]

# Names load on first use: PyMC takes seconds to import, and `bayes-prml --help` needs none of them.
_HOMES = {
    "AutoRVC": "automatic",
    "AutoRVR": "automatic",
    "RVC": "estimators.rvm.rvc",
    "RVR": "estimators.rvm.rvr",
    "SVC": "estimators.svm.svc",
    "SVR": "estimators.svm.svr",
    "BayesianPolynomialRegressor": "estimators.polynomial.bayesian",
    "NuSVC": "estimators.svm.nu",
    "NuSVR": "estimators.svm.nu",
    "OneClassSVM": "estimators.svm.nu",
    "PlattScaling": "estimators.svm.platt",
    "PolynomialRegressor": "estimators.polynomial.least_squares",
    "SparseBayesClassifier": "estimators.rvm.linear",
    "SparseBayesRegressor": "estimators.rvm.linear",
    "cross_check": "checks",
    "draw_posterior": "checks",
    "export": "exports",
    "forecast": "forecasting",
    "load": "persistence.model_file",
    "save": "persistence.model_file",
    "sensitivity": "simulators",
    "suggest": "simulators",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
