"""The model with tied precisions: each term has one, and the evidence sets them all in one fit."""
