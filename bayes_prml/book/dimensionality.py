"""Section 1.4: the curse of dimensionality."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from numpy.random import RandomState
from scipy.stats import chi

from bayes_prml.book import drawing
from bayes_prml.book.kinds import CONVEX_COUNT, LOCAL_COUNT
from bayes_prml.book.samples import error_percent
from bayes_prml.book.sheet import Page, Sheet
from bayes_prml.core.arrays import Floats, Ints
from bayes_prml.estimators.polynomial.bayesian import BayesianPolynomialRegressor
from bayes_prml.estimators.rvm.rvc import RVC
from bayes_prml.estimators.svm.svc import SVC

PAGE = Page(
    "dimensionality",
    "The curse of dimensionality",
    """Section 1.4. The oil-flow data (Bishop and James) have twelve gamma-ray readings of a pipe and three
    kinds of flow. As in the book, 100 rows are used for training; errors are on the 1,000 test rows.""",
)
CELLS = 5
INPUTS = [f"x{i}" for i in (6, 7, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12)]
N_DRAWS = 20_000


@dataclass
class CellVote:
    """Cuts each input's range into equal parts and predicts a cell's commonest class, or the overall one."""

    X: Floats
    labels: Ints

    def __post_init__(self) -> None:
        self.votes: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for cell, label in zip(self.cells(self.X), self.labels, strict=True):
            self.votes[cell][label] += 1

    def cells(self, X: Floats) -> list[tuple[int, ...]]:
        position = (X - self.X.min(axis=0)) / np.ptp(self.X, axis=0)
        return [tuple(row) for row in np.clip(CELLS * position, 0, CELLS - 1).astype(int)]

    def is_empty(self, X: Floats) -> Any:
        return np.array([cell not in self.votes for cell in self.cells(X)])

    def predict(self, X: Floats) -> Any:
        overall = Counter(self.labels)
        return np.array([self.votes.get(cell, overall).most_common(1)[0][0] for cell in self.cells(X)])


def _oil(sheet: Sheet, n_inputs: int) -> tuple[tuple[Floats, Ints], tuple[Floats, Ints]]:
    train, test = (sheet.read(f"bishop/oil_{part}", [*INPUTS, "label"]) for part in ("train", "test"))
    columns = INPUTS[:n_inputs]
    return (
        (train[columns].to_numpy(float)[:100], train.label.to_numpy()[:100]),
        (test[columns].to_numpy(float), test.label.to_numpy()),
    )


@PAGE.topic("Voting in cells")
def voting_in_cells(sheet: Sheet) -> None:
    """The simplest use of "nearby points are alike": cut each input into five parts and give each cell its
    commonest class (Figures 1.19 and 1.20). A white cell is empty, and falls back on the commonest class
    overall."""
    train, test = _oil(sheet, 2)
    vote = CellVote(*train)
    with sheet.figure("The oil-flow rows in the plane of x6 and x7, over the class of each cell") as ax:
        plane = drawing.over_plane(train[0], lambda X: np.ma.masked_where(vote.is_empty(X), vote.predict(X)))
        ax.pcolormesh(*plane, cmap=ListedColormap(drawing.PALETTE[:3]), alpha=0.2)
        drawing.classes(ax, *train)
        ax.legend(
            ax.lines,
            [f"class {label}" for label in np.unique(train[1])],
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
        ax.set(xlabel="$x_6$", ylabel="$x_7$")
    guess = 100 * np.mean(test[1] != np.bincount(train[1]).argmax())
    sheet.table(
        "", {"cells": {"error, %": error_percent(vote, *test)}, "commonest class": {"error, %": guess}}
    )
    sheet.claim("The vote beats the commonest class.", error_percent(vote, *test) < guess)


@PAGE.topic("The collapse as inputs are added")
def collapse_of_the_cells(sheet: Sheet) -> None:
    """Every further input brings information, and multiplies the cells by five (Figure 1.21). A test row that
    lands in an empty cell learns nothing from the training set. The inputs join in the order x6, x7, x1, x2,
    ..."""
    rows = {}
    for d in range(1, len(INPUTS) + 1):
        train, test = _oil(sheet, d)
        vote = CellVote(*train)
        empty = 100 * vote.is_empty(test[0]).mean()
        rows[d] = {
            "cells": CELLS**d,
            "test rows in empty cells, %": empty,
            "error, %": error_percent(vote, *test),
        }
    with sheet.figure("Error and empty cells against the number of inputs") as ax:
        for column in ("error, %", "test rows in empty cells, %"):
            ax.plot(list(rows), [row[column] for row in rows.values()], "o-", label=column[:-3])
        ax.set(xlabel="inputs", ylabel="% of test rows", xticks=list(rows))
        ax.legend(loc="lower right")
    sheet.table("Inputs", {d: rows[d] for d in (1, 2, 4, 8, 12)})
    errors = [row["error, %"] for row in rows.values()]
    sheet.claim(
        "The vote does worse on all twelve inputs than on some smaller number.", errors[-1] > min(errors)
    )


@PAGE.topic("Kernel machines on all twelve inputs", "RVC", "SVC")
def kernels_on_oil_flow(sheet: Sheet) -> None:
    """Real data seldom fill their space: each kind of flow has two degrees of freedom, the fractions of oil
    and water, so the rows lie near surfaces. A kernel machine puts its basis functions on the rows, and pays
    nothing for the empty rest. Both use the default Gaussian width; the SVM has C = 100."""
    train, test = _oil(sheet, len(INPUTS))
    rvm, svm = RVC().fit(*train), SVC(C=100).fit(*train)
    rows = {
        "cells": {"error, %": error_percent(CellVote(*train), *test)},
        "RVM": {"error, %": error_percent(rvm, *test), "vectors": len(rvm.relevance_)},
        "SVM": {"error, %": error_percent(svm, *test), "vectors": len(svm.support_)},
    }
    sheet.table("Model", rows, {"RVM": LOCAL_COUNT, "SVM": CONVEX_COUNT})
    worst = max(rows["RVM"]["error, %"], rows["SVM"]["error, %"])
    sheet.claim("Both make under half the errors of the cells.", worst < rows["cells"]["error, %"] / 2)


@PAGE.topic("The growth of polynomial terms", "BayesianPolynomialRegressor")
def polynomial_terms(sheet: Sheet) -> None:
    """A polynomial of degree M in D inputs needs a coefficient for every product of up to M of them. The
    count grows as a power of D: slower than the cells, and still fast. The dots count the terms of real
    fits."""
    sheet.equation("1.139", r"N(D,M)=\frac{(D+M)!}{D!\,M!}")
    X, inputs, fitted = RandomState(0).normal(size=(20, 10)), np.arange(1, 101), (1, 2, 5, 10)
    with sheet.figure("The number of terms against the number of inputs") as ax:
        for degree in (1, 2, 3):
            counts = [len(BayesianPolynomialRegressor(degree).fit(X[:, :d], X[:, 0]).coef_) for d in fitted]
            (line,) = ax.loglog(inputs, [comb(d + degree, degree) for d in inputs], label=f"M = {degree}")
            ax.plot(fitted, counts, "o", color=line.get_color())
            sheet.compare(
                f"Terms for D = 10, M = {degree}", counts[-1], comb(10 + degree, degree), 0, "(1.139)"
            )
        ax.set(xlabel="inputs D", ylabel="terms")
        ax.legend()


@PAGE.topic("The shell of a sphere")
def shell_of_a_sphere(sheet: Sheet) -> None:
    """Volume goes as the D-th power of the radius, so in many dimensions nearly all of a ball lies just under
    its surface (Figure 1.22). The check draws 20,000 points of a cube and keeps those inside the ball; its
    tolerance is four standard errors."""
    sheet.equation("1.76", r"\frac{V_D(1)-V_D(1-\epsilon)}{V_D(1)}=1-(1-\epsilon)^D")
    thickness = np.linspace(0, 1, 200)
    with sheet.figure("The share of a ball's volume within ε of its surface") as ax:
        for d in (1, 2, 5, 20):
            ax.plot(thickness, 1 - (1 - thickness) ** d, label=f"D = {d}")
        ax.set(xlabel="ε", ylabel="share of the volume")
        ax.legend()
    for d in (2, 5):
        radii = np.linalg.norm(RandomState(0).uniform(-1, 1, (N_DRAWS, d)), axis=1)
        outer = radii[radii < 1] > 0.9
        tolerance = 4 * outer.std() / np.sqrt(len(outer))
        sheet.compare(
            f"Share within 0.1 of the surface, D = {d}", outer.mean(), 1 - 0.9**d, tolerance, "(1.76)"
        )


@PAGE.topic("The radial mass of a Gaussian")
def radial_mass(sheet: Sheet) -> None:
    """A Gaussian is densest at its centre, but the room at radius r grows so fast that the mass gathers in a
    shell near √D deviations out (Figure 1.23). The histograms are of 20,000 draws; tolerances are four
    standard errors."""
    sheet.equation(
        "1.148", r"p(r)=\frac{S_D\,r^{D-1}}{(2\pi\sigma^2)^{D/2}}\exp\Big(-\frac{r^2}{2\sigma^2}\Big)"
    )
    r = np.linspace(1e-6, 7, 300)
    with sheet.figure("The density of the radius of a Gaussian in 1, 2 and 20 dimensions") as ax:
        for d in (1, 2, 20):
            radii = np.linalg.norm(RandomState(0).normal(size=(N_DRAWS, d)), axis=1)
            (line,) = ax.plot(r, chi.pdf(r, d), label=f"D = {d}")
            ax.hist(radii, np.linspace(0, 7, 50), density=True, color=line.get_color(), alpha=0.25)
            sheet.compare(
                f"Mean radius, D = {d}", radii.mean(), chi.mean(d), 4 * chi.std(d) / N_DRAWS**0.5, "(1.148)"
            )
        ax.set(xlabel="radius r, in deviations", ylabel="p(r)")
        ax.legend()
