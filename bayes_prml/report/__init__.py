"""Plots of a fitted model and its held-out predictions."""
