"""Each model as an unsolved PyMC or CVXPY statement."""
