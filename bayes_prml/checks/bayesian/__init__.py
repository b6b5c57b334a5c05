"""The checks of the Bayesian models, against PyMC."""
