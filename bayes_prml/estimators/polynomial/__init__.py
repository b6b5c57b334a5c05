"""Polynomial curve fitting, by least squares and by Bayes' theorem."""
