"""The solvers: arrays in, frozen results out. Not public."""
