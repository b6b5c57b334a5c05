"""Each model as an unsolved statement: `bayesian` in PyMC, `convex` in CVXPY.

A statement is handed a design or Gram matrix and imports none of the solvers, so it cannot share a mistake
with what it checks.
"""
