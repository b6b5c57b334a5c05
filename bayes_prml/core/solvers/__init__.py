"""Maximising the evidence. The solvers see sums over the rows, and never the rows themselves."""
