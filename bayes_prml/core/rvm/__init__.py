"""Sparse Bayesian learning: any candidate functions, under any likelihood, by either solver."""
