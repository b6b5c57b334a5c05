"""From typed columns to the matrix that an estimator takes."""
