"""The basis functions: as candidates at the training rows, and as a fitted model keeps them."""
