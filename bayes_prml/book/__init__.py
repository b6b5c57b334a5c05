"""The reproduction of chapters 1 and 7. Only `reproduce` and its result are meant for other code."""

from bayes_prml.book.run import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
