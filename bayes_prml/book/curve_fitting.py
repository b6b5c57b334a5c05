"""Section 1.1: polynomial curve fitting."""

from itertools import pairwise

import numpy as np

from bayes_prml.book import drawing
from bayes_prml.book.published import TABLE_1_1, TABLE_1_2, TEN_T, TEN_X
from bayes_prml.book.samples import noisy_sine, rms
from bayes_prml.book.sheet import Page, Sheet, show
from bayes_prml.estimators.polynomial.least_squares import PolynomialRegressor

PAGE = Page(
    "curve-fitting",
    "Polynomial curve fitting",
    """Section 1.1, on the book's own ten points: sin 2πx at x = 0, 1/9, ..., 1, with noise of deviation 0.3.
    The book's test set is not published, so ours is 100 fresh points made the same way.""",
)
TEST = noisy_sine(100, seed=1)
HALF_A_DIGIT = 0.005
# For each ln λ printed in Table 1.2, the penalty found to match its column: a label, and ln λ.
MATCHING = {-18: ("ln λ = −16.0813", -16.0813), 0: ("λ = 10", float(np.log(10)))}


def _ridge(log_penalty: float) -> PolynomialRegressor:
    return PolynomialRegressor(9, penalty=np.exp(log_penalty), penalize_intercept=True).fit(TEN_X, TEN_T)


@PAGE.topic("Fits by degree", "PolynomialRegressor")
def fits_by_degree(sheet: Sheet) -> None:
    """The error is quadratic in the coefficients, so each degree M has one best polynomial (Figure 1.4). With
    as many coefficients as points, the error can be brought to zero whatever the noise."""
    sheet.equation("1.2", r"E(\mathbf w)=\frac12\sum_{n=1}^N\Big(\sum_{j=0}^M w_jx_n^j-t_n\Big)^2")
    fits = {degree: PolynomialRegressor(degree).fit(TEN_X, TEN_T) for degree in TABLE_1_1}
    with sheet.figure("Polynomials of degree 0, 1, 3 and 9 through ten points", 2, 2) as axes:
        for ax, (degree, model) in zip(axes, fits.items(), strict=True):
            drawing.curve(ax, TEN_X, TEN_T, model, f"M = {degree}")
        axes[0].legend()
    sheet.compare("Training RMS at M = 9", rms(fits[9], TEN_X, TEN_T), 0, 1e-12, "Figure 1.5")


@PAGE.topic("Training and test error", "PolynomialRegressor")
def training_and_test_error(sheet: Sheet) -> None:
    """The root-mean-square error has the unit of t and does not grow with the number of points, so training
    and test sets can share an axis (Figure 1.5). Over-fitting is the gap between the two curves."""
    sheet.equation("1.3", r"E_{\mathrm{RMS}}=\sqrt{2E(\mathbf w^\star)/N}")
    fits = [PolynomialRegressor(degree).fit(TEN_X, TEN_T) for degree in range(10)]
    training, test = [rms(fit, TEN_X, TEN_T) for fit in fits], [rms(fit, *TEST) for fit in fits]
    with sheet.figure("Training and test error against the degree") as ax:
        ax.plot(training, "o-", label="training")
        ax.plot(test, "o-", label="test")
        ax.set(xlabel="degree M", ylabel="RMS error", xticks=range(10))
        ax.legend()
    columns = [f"M = {degree}" for degree in range(10)]
    rows = {"training": training, "test": test}
    sheet.table("RMS", {name: dict(zip(columns, row, strict=True)) for name, row in rows.items()}, form=".3f")
    sheet.claim("The training error falls with every degree.", all(a > b for a, b in pairwise(training)))
    sheet.claim(
        "Each degree from 3 to 8 tests better than every other.", max(test[3:9]) < min(*test[:3], test[9])
    )


@PAGE.topic("Table 1.1: the coefficients", "PolynomialRegressor")
def table_1_1(sheet: Sheet) -> None:
    """An over-fitted polynomial reaches its points with huge coefficients of alternating sign. They are then
    so sensitive that the rounding of the targets, published to six decimals, shows. Each tolerance is half a
    printed digit plus the most that this rounding can move the coefficient."""
    rows: dict[int, dict[str, float]] = {power: {} for power in range(10)}
    for degree, printed in TABLE_1_1.items():
        ours = PolynomialRegressor(degree).fit(TEN_X, TEN_T).coef_
        sensitivity = sum(np.abs(PolynomialRegressor(degree).fit(TEN_X, unit).coef_) for unit in np.eye(10))
        sheet.compare(
            f"Coefficients at M = {degree}", ours, printed, HALF_A_DIGIT + 5e-7 * sensitivity, "Table 1.1"
        )
        for power, value in enumerate(ours):
            rows[power] |= {f"M = {degree}": value, f"book, {degree}": printed[power]}
    sheet.table("Power", rows, form=".2f")


@PAGE.topic("More data", "PolynomialRegressor")
def more_data(sheet: Sheet) -> None:
    """How complex a model may be depends on how many points there are (Figure 1.6). Here the degree stays at
    9 while the sample grows."""
    samples = {10: (TEN_X, TEN_T), 15: noisy_sine(15), 100: noisy_sine(100)}
    fits = {n: PolynomialRegressor(9).fit(*sample) for n, sample in samples.items()}
    with sheet.figure("Degree 9 fitted to 10, 15 and 100 points", 3) as axes:
        for ax, (n, model) in zip(axes, fits.items(), strict=True):
            drawing.curve(ax, *samples[n], model, f"N = {n}")
    rows = {
        n: {"training RMS": rms(fit, *samples[n]), "test RMS": rms(fit, *TEST)} for n, fit in fits.items()
    }
    sheet.table("N", rows)
    gaps = [row["test RMS"] - row["training RMS"] for row in rows.values()]
    sheet.claim("The gap between test and training error narrows as N grows.", gaps[0] > gaps[1] > gaps[2])


@PAGE.topic("Table 1.2: regularisation", "PolynomialRegressor")
def table_1_2(sheet: Sheet) -> None:
    """A penalty on the coefficients, the intercept included, tames degree 9 (Figure 1.7). Each printed column
    is held against our fit at the printed λ, and against our fit at another λ that matches it better. That λ
    is one number, which we fitted to ten coefficients; we know of no published erratum that gives it."""
    sheet.equation("1.4", r"\widetilde E(\mathbf w)=E(\mathbf w)+\frac\lambda2\lVert\mathbf w\rVert^2")
    rows: dict[int, dict[str, float]] = {power: {} for power in range(10)}
    with sheet.figure("Degree 9 with a small and a large penalty", 2) as axes:
        for ax, (stated, printed) in zip(axes, TABLE_1_2.items(), strict=True):
            heading = f"ln λ = {show(stated)}"
            drawing.curve(ax, TEN_X, TEN_T, _ridge(stated), heading)
            columns = {f"book, {heading}": printed}
            for label, (setting, value) in {"printed": (heading, stated), "fitted": MATCHING[stated]}.items():
                columns[f"ours, {setting}"] = ours = _ridge(value).coef_.tolist()
                sheet.compare(
                    f"Coefficients at the {label} {setting}", ours, printed, HALF_A_DIGIT, "Table 1.2"
                )
            for power, row in rows.items():
                row |= {name: column[power] for name, column in columns.items()}
    sheet.table("Power", rows, form=".2f")


@PAGE.topic("Error against the penalty", "PolynomialRegressor")
def error_against_penalty(sheet: Sheet) -> None:
    """At a fixed degree, λ takes over the control of complexity (Figure 1.8). The training error cannot
    choose it, so some rows must be set aside, or one of the [criteria](model-selection.md) used."""
    logs = np.arange(-38, 3)
    fits = [_ridge(value) for value in logs.tolist()]
    training, test = [rms(fit, TEN_X, TEN_T) for fit in fits], [rms(fit, *TEST) for fit in fits]
    with sheet.figure("Training and test error against ln λ") as ax:
        ax.plot(logs, training, label="training")
        ax.plot(logs, test, label="test")
        ax.set(xlabel="ln λ", ylabel="RMS error")
        ax.legend()
    shown = {"weakest penalty": 0, "least test error": int(np.argmin(test)), "strongest penalty": -1}
    rows = {
        name: {"ln λ": logs[i], "training RMS": training[i], "test RMS": test[i]} for name, i in shown.items()
    }
    sheet.table("", rows, form=".3f")
    sheet.claim("The training error rises with λ.", all(a < b for a, b in pairwise(training)))
    sheet.claim("Some λ in between tests better than both ends.", min(test) < min(test[0], test[-1]))


@PAGE.topic("Certified accuracy", "PolynomialRegressor")
def certified_accuracy(sheet: Sheet) -> None:
    """Raw powers are so nearly dependent that the normal equations can lose every digit. NIST certifies the
    coefficients of seven hard cases; ours must match each to seven digits."""
    for name, rows in sheet.read("nist/certified_coefficients", ["dataset", "estimate"]).groupby("dataset"):
        table = sheet.read(f"nist/{name}", ["x", "y"])
        ours = PolynomialRegressor(len(rows) - 1).fit(table[["x"]], table.y).coef_
        error = np.abs(ours / rows.estimate - 1).max()
        sheet.compare(f"{str(name).title()}: largest relative error", error, 0, 1e-7, "NIST")
