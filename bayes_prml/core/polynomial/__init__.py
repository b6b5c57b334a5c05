"""Polynomial curve fitting: the basis, least squares, and the evidence."""
