"""The support vector machines, and probabilities for them."""
