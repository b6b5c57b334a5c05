"""Lets the exports run the code of a prediction on symbols in place of arrays.

That code runs from the outputs' moments to a distribution's `mean`, `std` and `ppf`, or to the classes'
probabilities. It keeps to indexing, operators and NumPy's functions, never calls `np.asarray`, and never branches on
a row's values or assigns to them. What is no formula, such as a search, is a `singledispatch` function.
"""

from typing import Any, cast

from bayes_prml.core.arrays import Floats


def step(values: Any, name: str, note: str = "") -> Floats:
    """Return the values. In exported C they are computed once, under this name and with this comment."""
    return cast(Floats, values.step(name, note) if hasattr(values, "step") else values)
