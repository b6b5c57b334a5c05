"""The sparse Bayesian estimators. Each validates, calls `core.sparse.fit`, and stores the record."""
