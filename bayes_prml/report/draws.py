"""ArviZ's plots of a check's draws, cut to the size of the page's other pictures."""

from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from bayes_prml.report.images import Picture, data_address, page_style
from bayes_prml.report.text import shorten

_MOST_WEIGHTS = 4
_CAPTIONS = {
    "Trace": "Each chain's density (left) and draws (right), for the first weights. Chains that have "
    "converged lie on top of each other and show no drift.",
    "Forest": "Each chain's 50% and 95% intervals for the same weights.",
}


def draw_pictures(idata: Any) -> list[Picture]:
    """The trace and forest plots of the first few weights."""
    from bayes_prml.checks.stack import container, diagnostic_figures, first_weights  # ArviZ is slow to load.

    first = first_weights(idata, _MOST_WEIGHTS)
    # These names can hold users' columns and classes. The number keeps shortened ones distinct.
    names = [f"{k}. {shorten(name, 18)}" for k, name in enumerate(first["basis"].values, start=1)]
    with page_style(), rc_context({"text.parse_math": False}):
        figures = diagnostic_figures(container({"posterior": first.assign_coords(basis=names)}))
        return [
            Picture(title, _CAPTIONS[title], data_address(_compact(figure, len(names))))
            for title, figure in figures.items()
        ]


def _compact(figure: Figure, n_weights: int) -> Figure:
    figure.set_size_inches(5.6, 0.8 + 1.1 * n_weights)
    for ax in figure.axes:
        # Wrapped text is measured as mathematics, whatever the settings say.
        ax.set_title(" ".join(ax.get_title().split()), size=11, wrap=False)
        ax.set_xlabel(" ".join(ax.get_xlabel().split()), size=11)
        ax.set_ylabel("")  # It repeats the weight's name, in a height too small for it.
        ax.tick_params(labelsize=10)
        if ax.lines:  # ArviZ 1 writes the forest's names on axes of their own.
            ax.locator_params(axis="x", nbins=4)
        for line in ax.lines:
            line.set_rasterized(len(line.get_path()) > 200)
    return figure
