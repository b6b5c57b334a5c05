"""Reading a user's table, deciding what its columns hold, and encoding them for an estimator."""
