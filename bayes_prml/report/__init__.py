"""Plots of a fitted model and its held-out predictions. Each takes and returns Matplotlib axes."""

from bayes_prml.report.class_plots import plot_confusion, plot_rejection, plot_reliability
from bayes_prml.report.effect_plots import plot_effects
from bayes_prml.report.explanation_plot import plot_explanation
from bayes_prml.report.model_plots import plot_boundary, plot_fit
from bayes_prml.report.regression_plots import plot_coverage, plot_predictions, plot_residuals
from bayes_prml.report.summary_plots import plot_evidence, plot_importance, plot_sensitivity

__all__ = [
    "plot_boundary",
    "plot_confusion",
    "plot_coverage",
    "plot_effects",
    "plot_evidence",
    "plot_explanation",
    "plot_fit",
    "plot_importance",
    "plot_predictions",
    "plot_rejection",
    "plot_reliability",
    "plot_residuals",
    "plot_sensitivity",
]
