"""Kernel functions, and their evaluation in parallel blocks."""

from bayes_prml.core.kernels.functions import (
    Custom,
    Gaussian,
    Kernel,
    Laplacian,
    Linear,
    Lookup,
    Polynomial,
    Sigmoid,
    Spline,
    expansion,
    matrix,
    numbered,
)

__all__ = [
    "Custom",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "Lookup",
    "Polynomial",
    "Sigmoid",
    "Spline",
    "expansion",
    "matrix",
    "numbered",
]
