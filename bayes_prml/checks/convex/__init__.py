"""The checks of least squares, the support vector machines and Platt's sigmoid, against CVXPY."""
