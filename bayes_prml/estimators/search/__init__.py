"""The searches that run inside a fit, and the folds that they use."""
