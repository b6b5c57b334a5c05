"""One screen that describes a model with tied precisions, for a terminal, a notebook and the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from bayes_prml.core.families.ordinal import order_of
from bayes_prml.core.families.response import TEMPERED
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.tied.functions import TiedFunctions
from bayes_prml.core.tied.shares import is_own
from bayes_prml.errors import quoted

_MOST_INPUTS, _LONGEST_NAME = 15, 32
_NEGLIGIBLE = 5e-4  # a share that is shown as 0.0%
_PARAMETERS = {"degrees_of_freedom": "Student's ν", "dispersion": "dispersion", "power": "power"}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What `summary()` returns. It shows itself as text, and in a notebook as a table.

    Attributes
    ----------
    facts : dict
        The family, what the inputs' effects add up to, the rows and the like, in words.
    table : DataFrame
        By input, the largest first: its `share` of the output's variance, its `direction`, the `size` of its effect
        as a deviation, and its effective degrees of freedom, `edf`. A last row is for any interactions.
    """

    facts: dict[str, str]
    table: pd.DataFrame

    @classmethod
    def of(
        cls, model: SparseModel, columns: Sequence[str], categories: Sequence[int], target: str, classes: Any
    ) -> Self:
        """`columns` names the column behind each input."""
        functions, seen = cast(TiedFunctions, model.functions[1]), model.diagnostics.overview
        assert seen is not None
        determined, freedoms = (
            (1 - model.alpha[:, 1:] * model.deviations**2).sum(axis=0),
            np.zeros(len(columns) + 1),
        )
        for term, span in zip(functions.terms, functions.slices, strict=True):
            freedoms[term.inputs[0] if is_own(term) else -1] += determined[span].sum()
        for each in functions.cells:
            freedoms[each.inputs[0] if len(each.inputs) == 1 else -1] += each.freedom
        shares = seen.sizes**2 / (np.square(seen.sizes).sum() or 1.0)
        ways = ["by level" if k in categories else way for k, way in enumerate(seen.shapes)]
        ways = [way if share >= _NEGLIGIBLE else "flat" for way, share in zip(ways, shares, strict=False)]
        for k, direction in model.monotone.directions.items() if model.monotone else ():
            ways[k] = "held rising" if direction > 0 else "held falling"
        rows = pd.DataFrame(
            {"share": shares, "direction": [*ways, ""], "size": seen.sizes**2, "edf": freedoms}
        )
        # A column with several codes for gaps has several inputs.
        table = (
            rows[:-1]
            .groupby(np.array(columns), sort=False)
            .agg({"share": "sum", "direction": "first", "size": "sum", "edf": "sum"})
        )
        table = table.sort_values("share", ascending=False, kind="stable")
        if not all(map(is_own, functions.terms)) or any(len(each.inputs) > 1 for each in functions.cells):
            table = pd.concat([table, rows[-1:].set_axis(["(interactions)"])])
        fit = f"{seen.n_rows:,.0f} rows, {freedoms.sum():,.1f} degrees of freedom"
        if model.likelihood not in TEMPERED:
            fit += f", log evidence {model.diagnostics.log_evidence:,.1f}"
        facts = _facts(model, target, classes) | {"Fit": fit}
        return cls(facts, table.assign(size=np.sqrt(table["size"])).rename_axis("input"))

    def cells(self) -> list[list[str]]:
        """Return the headings and then the rows, as they are shown. The smallest inputs share one row."""
        table, last = self.table, self.table.index == "(interactions)"
        shown = [*table[~last][:_MOST_INPUTS].itertuples()]
        if len(rest := table[~last][_MOST_INPUTS:]):
            size = float(np.linalg.norm(rest["size"]))
            shown.append((f"({len(rest):,} more)", rest["share"].sum(), "", size, rest["edf"].sum()))
        return [["Input", "Share", "Direction", "Size", "edf"]] + [
            [
                quoted(name, _LONGEST_NAME)[1:-1],
                f"{share:.1%}",
                way,
                f"{size:,.0f}" if size >= 1000 else f"{size:.3g}",
                f"{edf:,.1f}",
            ]
            for name, share, way, size, edf in (*shown, *table[last].itertuples())
        ]

    def __repr__(self) -> str:
        cells = self.cells()
        formats = [
            f"{side}{max(map(len, column))}"
            for side, column in zip("<><>>", zip(*cells, strict=True), strict=True)
        ]
        facts = [f"{name + ':':<{2 + max(map(len, self.facts))}}{fact}" for name, fact in self.facts.items()]
        return "\n".join([*facts, "", *("  ".join(map(format, row, formats)) for row in cells)])

    def _repr_html_(self) -> str:
        facts = "<br>".join(f"<b>{name}:</b> {escape(fact)}" for name, fact in self.facts.items())
        headings, *cells = self.cells()
        head = "".join(f"<th>{cell}</th>" for cell in headings)
        body = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in cells)
        rows = "".join(f"<tr>{row}</tr>" for row in body)
        return f"<div><p>{facts}</p><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>"


def output_in_words(model: SparseModel, target: str, classes: Any) -> str:
    """Name what the effects of the inputs add up to."""
    if model.likelihood == "ordinal":
        return f"a score that rises with {quoted(target)}, in log odds"
    if classes is not None:
        return f"the log odds of {quoted(classes[1]) if len(classes) == 2 else 'each class'}"
    if model.family.link == "log":
        return (
            f"the natural logarithm of the mean {quoted(target)}"
            + " per unit of exposure" * model.has_exposure
        )
    scales = {"log": "the natural logarithm of ", "sqrt": "the square root of ", None: ""}
    return scales[model.transform] + quoted(target) + ", before it is cut off" * (model.limits is not None)


def _facts(model: SparseModel, target: str, classes: Any) -> dict[str, str]:
    family = [
        {"ovr": "each class against the rest"}.get(model.likelihood, model.likelihood.replace("_", " "))
    ]
    family += [
        f"{label} {model.parameters[name]:.3g}"
        for name, label in _PARAMETERS.items()
        if name in model.parameters
    ]
    if model.noise is not None:
        family.append("noise that varies")
    elif model.noise_precision:
        family.append(f"noise {model.noise_precision**-0.5 * model.error_scale:.3g}")
    limits = zip(("floor", "ceiling"), model.limits or (), strict=False)
    family += [f"{name} {limit:g}" for name, limit in limits if np.isfinite(limit)]
    facts = {"Family": ", ".join(family), "Output": output_in_words(model, target, classes)}
    if model.likelihood == "ordinal":
        ranks, thresholds = order_of(model.parameters)
        first, *others = (quoted(label, _LONGEST_NAME) for label in classes[np.argsort(ranks)])
        facts["Order"] = first + "".join(
            f" | {cut:.2f} | {label}" for cut, label in zip(thresholds, others, strict=True)
        )
    return facts
