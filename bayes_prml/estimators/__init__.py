"""The scikit-learn classes. Import them from `bayes_prml`."""
