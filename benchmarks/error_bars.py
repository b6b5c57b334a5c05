"""Measures the error bars of each likelihood, and the honesty of held-out scores, for docs/error-bars.md.

Name some of the sections to run only those, as in `python benchmarks/error_bars.py generated checks`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from data import reference
from kinds import KINDS, draw, log_density
from scipy import optimize, stats
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold
from tables import AMOUNTS, air_passengers, inputs_and_target, real, rms

from bayes_prml import RVR, SparseBayesRegressor, cross_check, load
from bayes_prml.cautions import quietly

DRAWS = 3
LEARNED = {"gamma": "learn_per_input"}
SKEWED = ("Sacramento", "Wage", "Hitters", "College", "car_prices", "Computers", "SaratogaHouses")


def encoded(frame):
    X = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0)


def table(*headings):
    print("\n| " + " | ".join(headings) + " |\n|---|" + "--:|" * (len(headings) - 1))


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def span(values, form):
    return f"{min(values):{form}} to {max(values):{form}}"


def small_tables():
    """Yield the twelve tables of amounts, and diabetes."""
    for name in AMOUNTS:
        frame, y = inputs_and_target(name)
        yield encoded(frame.fillna(frame.median(numeric_only=True))), y
    yield load_diabetes(return_X_y=True)


def held_and_score(model, X, y, n_rows, seed):
    """Return the percentage of 500 other rows in their 95% intervals, and the interval score."""
    seen, new = np.split(np.random.default_rng(seed).permutation(len(y))[: n_rows + 500], [n_rows])
    with quietly():
        low, high = model.fit(X[seen], y[seen]).predict_distribution(X[new]).interval(0.95)
    miss = np.maximum(low - y[new], 0) + np.maximum(y[new] - high, 0)
    return 100 * np.mean(miss == 0), np.mean(high - low + 40 * miss)


def few_rows():
    table("Model", "Rows", "The book's variance, %", "The default, %", "Interval score")
    tables = list(small_tables())
    for model, sizes, draws in [
        (RVR(), (20, 50, 90, 150), 10),
        (RVR(**LEARNED), (30, 90), 4),
        (SparseBayesRegressor(), (20, 50, 90, 150), 10),
    ]:
        for n_rows in sizes:
            book, default = (
                np.mean(
                    [[held_and_score(each, *rows, n_rows, seed) for seed in range(draws)] for rows in tables],
                    1,
                ).T
                for each in (clone(model).set_params(variance="book"), model)
            )
            ratios = default[1] / book[1]
            held = [f"{each.mean():.0f} ({each.min():.0f})" for each in (book[0], default[0])]
            row(f"`{model!r}`", str(n_rows), *held, f"{stats.gmean(ratios):.2f} ({ratios.max():.2f})")


def generated():
    table(
        "Kind",
        "Nats behind the truth",
        "The plain model",
        "Quiet half, %",
        "Noisy half, %",
        "The truth's own, %",
    )
    for kind, (options, _) in KINDS.items():
        found = []
        for seed in range(DRAWS):
            seen, new = draw(kind, 500, seed), draw(kind, 10_000, 100 + seed)
            ours = (
                RVR(**LEARNED, **options)
                .fit(seen.X, seen.y, **seen.errors)
                .predict_distribution(new.X, **new.errors)
            )
            plain = RVR(**LEARNED).fit(seen.X, seen.y).predict_distribution(new.X)
            gaps = [np.mean(log_density(new.truth, new.y) - one.logpdf(new.y)) for one in (ours, plain)]
            inside = [
                100.0 * ((low <= new.y) & (new.y <= high))
                for low, high in (ours.interval(0.95), new.truth.interval(0.95))
            ]
            halves = np.array_split(np.argsort(new.truth.std() + 0 * new.y, kind="stable"), 2)
            found.append([*gaps, *(inside[0][rows].mean() for rows in halves), inside[1].mean()])
        gap, plain_gap, quiet, noisy, best = np.transpose(found)
        row(
            kind,
            span(gap, ".3f"),
            f"{plain_gap.mean():.2f}",
            span(quiet, ".1f"),
            span(noisy, ".1f"),
            f"{best.mean():.1f}",
        )


def motorcycle():
    X, y = reference("mass/mcycle", "accel")
    table("mcycle", "Negative log density", "Deviation at 8 ms", "At 30 ms")
    for noise in ("constant", "varying"):
        losses = []
        for seed in range(DRAWS):
            folds = KFold(10, shuffle=True, random_state=seed).split(X)
            fits = [(RVR(**LEARNED, noise=noise).fit(X[train], y[train]), test) for train, test in folds]
            losses.append(
                -np.mean(
                    np.concatenate([fit.predict_distribution(X[test]).logpdf(y[test]) for fit, test in fits])
                )
            )
        std = RVR(**LEARNED, noise=noise).fit(X, y).predict([[8.0], [30.0]], return_std=True)[1]
        row(f"{noise} noise", span(losses, ".2f"), *(f"{one:.1f}" for one in std))


def negative_binomial_regression(X, y):
    """Return the log probability function of the usual regression, fitted by maximum likelihood."""

    def log_probability(point, X, y):
        size, mean = np.exp(point[0]), np.exp(point[1] + X @ point[2:])
        return stats.nbinom.logpmf(y, size, size / (size + mean))

    best = optimize.minimize(lambda point: -log_probability(point, X, y).mean(), np.zeros(X.shape[1] + 2))
    return lambda X, y: log_probability(best.x, X, y)


def visits():
    frame = real("AER/DoctorVisits")
    X, y, losses = encoded(frame.drop(columns="visits")), frame["visits"].to_numpy(), {}
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        for name in ("poisson", "negative_binomial"):
            stated = RVR(**LEARNED, likelihood=name).fit(X[train], y[train]).predict_distribution(X[test])
            losses.setdefault(f"RVR, {name}", []).append(-stated.logpdf(y[test]).mean())
        peer = negative_binomial_regression(X[train], y[train])
        losses.setdefault("Negative binomial regression", []).append(-peer(X[test], y[test]).mean())
    table("DoctorVisits", "Negative log probability")
    for name, values in losses.items():
        row(name, f"{np.mean(values):.4f}")


def ruined():
    cars, sine = real("ISLR/Carseats"), draw("sqrt", 600, 0)
    table("One target in twelve ruined", "Gaussian noise", "Student-t noise")
    for name, (X, y) in {
        "generated": (sine.X, np.sqrt(sine.y)),
        "mcycle": reference("mass/mcycle", "accel"),
        "diabetes": load_diabetes(return_X_y=True),
        "Carseats": (encoded(cars.drop(columns="Sales")), cars["Sales"].to_numpy()),
    }.items():
        rng, errors = np.random.default_rng(0), []
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            wild = y.std() * rng.uniform(3, 10, len(train)) * (rng.permutation(len(train)) % 12 == 0)
            fits = [
                RVR(**LEARNED, likelihood=kind).fit(X[train], y[train] + added)
                for kind, added in [("gaussian", 0), ("gaussian", wild), ("student", wild)]
            ]
            errors.append([fit.predict(X[test]) - y[test] for fit in fits])
        clean, *others = map(rms, np.hstack(errors))
        row(name, *(f"{error / clean:.2f}" for error in others))


def amounts():
    table(
        "Options",
        "RMS error",
        "Interval score",
        "Lowest third, %",
        "Highest third, %",
        "Negative lower bounds, %",
    )
    first = None
    for options in ({}, {"noise": "varying"}, {"transform": "log"}, {"transform": "log", "noise": "varying"}):
        found = []
        for name, (target, unused) in AMOUNTS.items():
            if not name.endswith(SKEWED):
                continue
            frame = real(name).dropna(subset=target).sample(frac=1, random_state=0)[:1000]
            X, y, parts = encoded(frame.drop(columns=[target, *unused])), frame[target].to_numpy(float), []
            for train, test in KFold(3).split(X):
                stated = RVR(**LEARNED, **options).fit(X[train], y[train]).predict_distribution(X[test])
                parts.append([stated.mean(), *stated.interval(0.95)])
            mean, low, high = np.hstack(parts)
            miss, thirds = (
                np.maximum(low - y, 0) + np.maximum(y - high, 0),
                np.array_split(np.argsort(mean), 3),
            )
            shares = [np.mean(miss[thirds[0]] == 0), np.mean(miss[thirds[2]] == 0), np.mean(low < 0)]
            found.append([rms(mean - y), np.mean(high - low + 40 * miss), *(100 * np.array(shares))])
        found = np.transpose(found)
        first = found if first is None else first
        ratios = [f"{stats.gmean(one):.2f} ({span(one, '.2f')})" for one in found[:2] / first[:2]]
        label = ", ".join(f'`{name}="{value}"`' for name, value in options.items()) or "none"
        row(label, *ratios, *(f"{one.mean():.1f} ({span(one, '.0f')})" for one in found[2:]))


def reported_and_actual(known, new, target, *flags):
    with tempfile.TemporaryDirectory() as folder:
        known.to_csv(source := Path(folder) / "table.csv", index=False)
        command = [
            sys.executable,
            "-m",
            "bayes_prml",
            "fit",
            source,
            "--target",
            target,
            "--out",
            folder,
            "--json",
            *flags,
        ]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        return found["held_out"]["error"], rms(load(Path(folder) / "model.npz").predict(new) - new[target])


def validation():
    chicks, air = real("datasets/ChickWeight"), air_passengers()
    cases = [
        (
            f"ChickWeight, the {place} third of the chicks",
            chicks[chicks["Chick"] % 3 != k],
            chicks[chicks["Chick"] % 3 == k],
            "weight",
            "--group",
            "Chick",
        )
        for k, place in enumerate(["first", "second", "last"])
    ]
    cases += [
        (
            f"AirPassengers, the two years from {1949 + n // 12}",
            air[:n],
            air[n : n + 24],
            "passengers",
            "--time",
            "month",
        )
        for n in (96, 108, 120)
    ]
    table("New rows", "Reported without the flag", "Actual", "Reported with it", "Actual")
    for name, known, new, target, *flag in cases:
        errors = [*reported_and_actual(known, new, target), *reported_and_actual(known, new, target, *flag)]
        row(name, *(f"{error:.0f}" for error in errors))


def checks():
    table("Kind", "Check", "Seconds")
    for kind, (options, _) in KINDS.items():
        seen = draw(kind, 500, 0)
        model, start = RVR(**LEARNED, **options).fit(seen.X, seen.y, **seen.errors), time.perf_counter()
        result = cross_check(model, seen.X, seen.y, random_state=0, **seen.errors)
        row(kind, result.status, f"{time.perf_counter() - start:.0f}")


if __name__ == "__main__":
    for section in (few_rows, generated, motorcycle, visits, ruined, amounts, validation, checks):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            section()
