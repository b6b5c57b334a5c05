"""Turns plots into pictures that a page carries inside itself."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_prml.report.canvas import GREY, INK, PALETTE

# At this width the letters are legible on a phone, and two pictures fit side by side on a laptop.
_WIDTH_INCHES = 4.8
_STYLE = {
    "font.size": 11,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "grid.color": "#E8EBEF",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    # Letters stay text, so the reader's browser supplies the scripts that Matplotlib's font lacks.
    "svg.fonttype": "none",
    # With a fixed salt the same content gives the same file.
    "svg.hashsalt": "bayes-prml",
}


@dataclass(frozen=True)
class Picture:
    """A figure as a data address, with its title and what the reader should look for in it."""

    title: str
    caption: str
    address: str


@contextmanager
def page_style() -> Iterator[None]:
    """Draw in the page's style whatever the user's settings are, and restore those afterwards."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from", UserWarning)
        warnings.filterwarnings("ignore", "Matplotlib currently does not support", UserWarning)
        yield


def picture(
    title: str, caption: str, draw: Callable[[Axes], object], *, height: float = 3.6, wide: bool = False
) -> Picture:
    """Draw on a figure that pyplot knows nothing of, and embed it as SVG."""
    with page_style():
        figure = Figure(figsize=(_WIDTH_INCHES * (1 + wide), height), layout="constrained")
        draw(figure.add_subplot())
        return Picture(title, caption, data_address(figure))


def data_address(figure: Figure) -> str:
    """The figure as SVG, its dense layers as bitmaps."""
    file = io.BytesIO()
    figure.savefig(file, format="svg", dpi=170, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
