"""PyMC and PyTensor, imported quietly."""

import warnings

with warnings.catch_warnings():
    # ArviZ 0 announces its successor on import; both are supported.
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    import pymc as pm
    import pytensor.tensor as pt

__all__ = ["pm", "pt"]
