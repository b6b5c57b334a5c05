"""The relevance vector machine: two likelihoods, and two solvers that work with either."""
