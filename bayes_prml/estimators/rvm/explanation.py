"""`explain` and `summary`, for every model that is, or holds, an RVM with tied precisions."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.core.families.bernoulli import moderated_logit
from bayes_prml.core.sparse.diagnostics import Overview
from bayes_prml.core.sparse.model import SparseModel
from bayes_prml.core.tied.shares import parts_of
from bayes_prml.core.workers import Workers
from bayes_prml.errors import listed, quoted
from bayes_prml.estimators.rvm.summary import Summary
from bayes_prml.resources import working

_ROWS_AT_ONCE = 2048


def _is_tied(model: Any) -> bool:
    if model._tied_machine is None:
        raise AttributeError(
            "Only an automatic model of one target, or an RVM with precisions='tied', splits into its inputs' parts."
        )
    return True


class ExplainableMixin:
    """A subclass gives the machine, its inputs for some rows, and the column behind each of those inputs."""

    if TYPE_CHECKING:

        @property
        def _tied_machine(self) -> Any: ...

        @property
        def _input_columns(self) -> list[str]: ...

        def _explained_rows(self, X: Any) -> tuple[Floats, pd.DataFrame]:
            """Return the machine's inputs, and a frame with X's index and columns, of any parts that are known."""

    @available_if(_is_tied)  # type: ignore[untyped-decorator]
    def explain(self, X: Any, *, label: Any = None) -> pd.DataFrame:
        """Split each row's output into `base`, a part for each column of X, and `interactions`.

        The output is the mean on the fitted scale (y, ln y or √y), the logarithm of the mean under a log link, the log
        odds of the second of two classes, or the score of ordered classes. Past two classes it is the log odds of
        `label`, by default each row's likeliest class.
        """
        check_is_fitted(self)
        (inputs, frame), machine = self._explained_rows(X), self._tied_machine
        chosen = None if label is None else _position(machine, label)
        with working(machine.memory_mb) as workers:
            blocks = [
                _split(machine.record_, inputs[start : start + _ROWS_AT_ONCE], chosen, workers)
                for start in range(0, len(inputs), _ROWS_AT_ONCE)
            ]
        base, *own, rest = np.hstack(blocks)
        values = frame.to_numpy(dtype=float, copy=True)
        for name, part in zip(self._input_columns, own, strict=True):
            values[:, frame.columns.get_loc(name)] += part
        names = [f"input_{name}" if name in ("base", "interactions") else name for name in frame.columns]
        return pd.DataFrame(
            np.column_stack([base, values, rest]), frame.index, ["base", *names, "interactions"]
        )

    @available_if(_is_tied)  # type: ignore[untyped-decorator]
    def summary(self) -> Summary:
        """Describe the family, and each input's share of the variance, direction and effective degrees of freedom."""
        check_is_fitted(self)
        machine, target = self._tied_machine, getattr(self, "target", None) or "y"
        categories = () if machine.categories is None else [*machine.categories]
        return Summary.of(
            machine.record_, self._input_columns, categories, target, getattr(machine, "classes_", None)
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model as its summary."""
        shown: dict[str, str] = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        return shown | {"text/html": self._repr_html_()} if "text/html" in shown else shown

    @property
    def _repr_html_(self) -> Any:
        fitted = hasattr(self._tied_machine, "record_")
        return self.summary()._repr_html_ if fitted else super()._repr_html_  # type: ignore[misc]


def _position(machine: Any, label: Any) -> int:
    classes = getattr(machine, "classes_", np.empty(0)).tolist()
    if not classes or machine.record_.likelihood == "ordinal":
        raise ValueError("label is for classes without an order. This model has one output, so leave it out.")
    if label not in classes:
        raise ValueError(f"There is no class {quoted(label)}; there are {listed(classes)}.")
    return int(classes.index(label))


def _split(model: SparseModel, X: Floats, chosen: int | None, workers: Workers) -> Floats:
    """Return the base, each input's part and the rest, as rows. The rest takes whatever bends the plain sum."""
    (base, own), rows = parts_of(model, X), np.arange(len(X))
    usual = cast(Overview, model.diagnostics.overview).means
    base, own = base + usual.sum(axis=0), own - usual[..., None]
    output: Ints = np.zeros(len(X), dtype=np.intp)
    if model.family.target != "class":
        low, high, _ = model.bounds or (-np.inf, np.inf, 0.0)
        factor, total = 1.0, np.clip(model.output(X, workers), low, high) + (model.balance or 0.0)
    elif model.likelihood == "ordinal":
        factor, total = 1.0, model.output(X, workers)
    else:
        factor = (
            moderated_logit(np.ones(1), np.array(model.steady[:1] if model.steady else 0.0))[0]
            / model.error_scale
        )
        total = model.predictive(X, workers).scores
        if total.ndim == 2:
            output = total.argmax(axis=1) if chosen is None else output + chosen
            total = total[rows, output] - logsumexp(total, axis=1, b=np.arange(len(base)) != output[:, None])
        elif chosen == 0:
            factor, total = -factor, -total
    parts = factor * np.vstack([base[output], own[:, output, rows]])
    rest = total - parts.sum(axis=0)
    return np.vstack([parts, np.where(np.abs(rest) > 1e-13 * np.abs(parts).sum(axis=0), rest, 0.0)])
