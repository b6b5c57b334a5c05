"""Everything that differs between ArviZ 0 (with PyMC 5) and ArviZ 1 (with PyMC 6)."""

import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

with warnings.catch_warnings():
    # ArviZ 0 announces its successor on import; both are supported.
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    import arviz as az

LEGACY = az.__version__.startswith("0.")


def container(groups: Mapping[str, xr.Dataset]) -> Any:
    """Put datasets into the installed ArviZ's container."""
    return az.InferenceData(**groups) if LEGACY else xr.DataTree.from_dict(dict(groups))


def group(idata: Any, name: str) -> xr.Dataset:
    """Take one dataset out of the container."""
    return idata[name] if LEGACY else idata[name].to_dataset()


def mixing(draws: Any) -> tuple[float, float]:
    """Return the largest R-hat and least effective size (of a mean or a variance) of (chain, draw, M)."""
    centred = draws - draws.mean(axis=(0, 1))
    scaled = centred / np.maximum(centred.std(axis=(0, 1)), np.finfo(float).tiny)
    dims = ("chain", "draw", "entry")
    moments = xr.Dataset({"first": (dims, scaled), "second": (dims, scaled**2)})
    with np.errstate(invalid="ignore", divide="ignore"):  # a stuck chain gives NaN, which meets no bound
        r_hat, sizes = az.rhat(moments[["first"]]), az.ess(moments, method="mean")
    return float(np.max(r_hat["first"].values)), float(
        np.min([sizes["first"].values, sizes["second"].values])
    )


def leave_one_out(idata: Any) -> float:
    """Return ArviZ's estimate of the leave-one-out log predictive density."""
    return float(az.loo(idata)["elpd_loo" if LEGACY else "elpd"])


def first_weights(idata: Any, count: int) -> xr.Dataset:
    """Return the first entries of `w`. Tied precisions have a variable for each term, and give those of one weight."""
    drawn = group(idata, "posterior")
    if "basis" not in drawn.dims:
        drawn = drawn.isel({"class": 0}, drop=True, missing_dims="ignore")
        drawn = drawn[[name for name, values in drawn.items() if values.ndim == 2]]
        drawn = drawn.to_dataarray("basis").transpose("chain", "draw", "basis").to_dataset(name="w")
    return drawn[["w"]].isel(basis=slice(count))


def diagnostic_figures(idata: Any, *, at_most: int = 6) -> dict[str, Figure]:
    """Return ArviZ's trace and forest plots of the first weights, by title, detached from pyplot."""
    shown = container({"posterior": (drawn := first_weights(idata, at_most))})
    count = drawn.sizes["basis"]
    # Column names reach the labels, and must not be read as formulas.
    with plt.ioff(), plt.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*alias_mapping", DeprecationWarning)  # ArviZ 0 on Matplotlib 3.11
        warnings.filterwarnings("ignore", ".*to_array.* is deprecated", FutureWarning)  # ArviZ 1 on xarray
        figures = {
            "Trace": _trace(shown, (9, 0.4 + 1.3 * count)),
            "Forest": _forest(shown, (9, 1 + 0.5 * count)),
        }
    for figure in figures.values():
        figure.set_layout_engine("constrained")
        plt.close(figure)
    return figures


def _trace(idata: Any, size: tuple[float, float]) -> Any:
    if LEGACY:
        return az.plot_trace(idata, compact=False, figsize=size, backend="matplotlib", show=False)[
            0, 0
        ].figure
    plots = az.plot_trace_dist(
        idata,
        compact=False,
        backend="matplotlib",
        visuals={"divergence": False},
        figure_kwargs={"figsize": size},
    )
    return plots.viz["figure"].item()


def _forest(idata: Any, size: tuple[float, float]) -> Any:
    if LEGACY:
        return az.plot_forest(idata, hdi_prob=0.95, figsize=size, backend="matplotlib", show=False)[0].figure
    plots = az.plot_forest(idata, ci_probs=(0.5, 0.95), backend="matplotlib", figure_kwargs={"figsize": size})
    return plots.viz["figure"].item()
