"""One whole sparse Bayesian fit: `fit.fit(spec, data)` returns a `model.SparseModel`."""
