"""Forecasts of the series in a table."""

from bayes_prml.forecasting.api import forecast

__all__ = ["forecast"]
