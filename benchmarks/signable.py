"""Exposure, limits, order and monotone effects on real tables, beside the models that such users fit today.

python benchmarks/signable.py [exposure] [limits] [order] [monotone] [additive]
"""

import sys
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from peers import with_named_gaps
from real_tables import measure
from scipy import optimize, stats
from scipy.special import expit
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import KFold
from statsmodels.miscmodels.ordinal_model import OrderedModel
from tables import AMOUNTS, CLASSES, real, rms

from bayes_prml import RVC, AutoRVC, AutoRVR

KNOWN_OF_ALL = ["kidslt6", "kidsge6", "age", "educ", "exper", "nwifeinc", "huseduc", "unem", "city"]


def folds(n, repeats=3):
    return [
        fold for seed in range(repeats) for fold in KFold(5, shuffle=True, random_state=seed).split(range(n))
    ]


def design(X):
    """What a regression is given: a constant, the standardised numbers, and indicators of the categories."""
    X = pd.get_dummies(X, drop_first=True, dtype=float)
    return np.column_stack([np.ones(len(X)), (X - X.mean()) / X.std()])


def show(heading, rows):
    print(pd.DataFrame(rows, columns=heading).round(4).to_string(index=False), end="\n\n", flush=True)


def exposure():
    insurance, medical, rows = real("MASS/Insurance"), real("Ecdat/MedExp"), []
    insurance["District"] = insurance["District"].astype("category")
    for name, X, y, size, power in [
        ("Insurance", insurance[["District", "Group", "Age"]], insurance["Claims"], insurance["Holders"], 1),
        ("MedExp", medical.drop(columns="med"), medical["med"], None, 1.5),
    ]:
        A, scores, totals = design(X), [], []
        for train, test in folds(len(y), 3 if size is not None else 1):
            seen, new = (
                {} if size is None else {"exposure": size.to_numpy()[each]} for each in (train, test)
            )
            model = AutoRVR().fit(X.iloc[train], y[train], **seen)
            family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(var_power=power)
            glm = sm.GLM(y[train], A[train], family, **seen).fit()
            means = model.predict(X.iloc[test], **new), glm.predict(A[test], **new)
            scores.append([mean_tweedie_deviance(y[test], each, power=power) for each in means])
            totals.append(abs(model.predict(X.iloc[train], **seen).sum() / y[train].sum() - 1))
        rows.append((name, model.estimator_.likelihood_, *np.mean(scores, axis=0), max(totals)))
    show(["Table", "Family", "Deviance", "The GLM's", "Total off by"], rows)


def censored_logs(z, sides, means, deviation):
    truths = stats.norm(means, deviation)
    return np.select([sides > 0, sides < 0], [truths.logsf(z), truths.logcdf(z)], truths.logpdf(z))


def censored_regression(A, z, sides):
    """Tobin's model by maximum likelihood. On ln y it is a log-normal survival regression."""
    unit = z.std()
    loss = lambda p: -censored_logs(z / unit, sides, A @ p[1:], np.exp(p[0])).mean()  # noqa: E731
    best = optimize.minimize(loss, np.r_[0.0, z.mean() / unit, np.zeros(A.shape[1] - 1)]).x
    return best[1:] * unit, np.exp(best[0]) * unit


def limits():
    women, patients, rows = real("wooldridge/mroz"), real("survival/veteran"), []
    for name, X, y, censored in [
        ("mroz", women[KNOWN_OF_ALL], women["hours"].to_numpy(float), None),
        (
            "veteran",
            patients.drop(columns=["time", "status"]),
            patients["time"].to_numpy(float),
            1 - patients["status"].to_numpy(),
        ),
    ]:
        z, sides = (y, -1.0 * (y == 0)) if censored is None else (np.log(y), censored)
        A, scores = design(X), []
        for train, test in folds(len(y)):
            model = AutoRVR().fit(
                X.iloc[train], y[train], censored=None if censored is None else censored[train]
            )
            stated, (w, deviation) = (
                model.predict_distribution(X.iloc[test]),
                censored_regression(A[train], z[train], sides[train]),
            )
            ours = np.where(sides[test] > 0, np.log1p(-stated.cdf(y[test])), stated.logpdf(y[test]))
            peer = censored_logs(z[test], sides[test], A[test] @ w, deviation)
            peer -= 0 if censored is None else z[test] * (sides[test] == 0)
            scores.append(
                [
                    ours.mean(),
                    peer.mean(),
                    stated.cdf(0).mean(),
                    np.mean(y[test] == 0),
                    stated.interval(0.95)[0].min(),
                ]
            )
        rows.append((name, *np.mean(scores, axis=0)))
    show(["Table", "Log likelihood", "The peer's", "Chance of 0", "Share of 0", "Least end"], rows)


def order():
    housing = real("MASS/housing")
    homes = housing.loc[housing.index.repeat(housing["Freq"])].reset_index(drop=True)
    X, y = (
        homes[["Infl", "Type", "Cont"]],
        pd.Series(pd.Categorical(homes["Sat"], ["Low", "Medium", "High"], ordered=True)),
    )
    A, ranks, scores = design(X)[:, 1:], y.cat.codes.to_numpy(), []
    for train, test in folds(len(y)):
        model = AutoRVC().fit(X.iloc[train], y[train])
        codes = model.encoder_.transform(X)
        softmax = RVC(precisions="tied", kernel="matern", categories=range(3)).fit(codes[train], ranks[train])
        logit = OrderedModel(ranks[train], A[train], distr="logit").fit(method="bfgs", disp=False)
        others = logit.predict(A[test]), softmax.predict_proba(codes[test])
        scores.append(
            [
                log_loss(y[test].astype(str), model.predict_proba(X.iloc[test])),
                *(log_loss(ranks[test], each) for each in others),
            ]
        )
    show(["Log loss on housing", "Ordered logit", "Softmax"], [np.mean(scores, axis=0)])


# Each rises with the first two inputs.
TRUTHS = {
    "additive": lambda a, b, c: 2 * np.sqrt(a) + expit(12 * (b - 0.5)) + np.sin(6 * c),
    "flat in parts": lambda a, b, c: 2.0 * (a > 0.5) + 3 * np.maximum(b - 0.6, 0) + c,
    "products": lambda a, b, c: 3 * a * b + 2 * a * c + np.sin(6 * c),
    "a ridge": lambda a, b, c: 3 * expit(5 * (a + b + c - 1.5)),
}


def monotone(draws=6):
    rows = []
    for name, truth in TRUTHS.items():
        scores = []
        for rng in map(np.random.default_rng, range(draws)):
            X, new = rng.uniform(size=(500, 5)), rng.uniform(size=(2000, 5))
            (y, fresh), curve = (
                (truth(*each.T[:3]) + rng.normal(0, 0.4, len(each)) for each in (X, new)),
                truth(*new.T[:3]),
            )
            held, free = AutoRVR(monotonic_cst={0: 1, 1: 1}).fit(X, y), AutoRVR().fit(X, y)
            errors = [np.sqrt(np.mean((each.predict(new) - fresh) ** 2)) for each in (held, free)]
            bands = [
                held.predict_distribution(new, include_noise=noisy).interval(0.95) for noisy in (True, False)
            ]
            covered = [
                np.mean((low <= t) & (t <= high))
                for (low, high), t in zip(bands, (fresh, curve), strict=True)
            ]
            scores.append([errors[0] / errors[1], *covered])
        rows.append((name, *np.mean(scores, axis=0)))
    credit, scores = real("modeldata/credit_data"), []
    X, y = credit.drop(columns="Status"), credit["Status"]
    for train, test in folds(len(y), 1):
        models = AutoRVC(monotonic_cst={"Income": 1, "Seniority": 1, "Amount": -1}), AutoRVC()
        scores.append(
            [
                log_loss(y[test], each.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test]))
                for each in models
            ]
        )
    rows.append(("credit_data", np.divide(*np.mean(scores, axis=0)), np.nan, np.nan))
    show(["Truth", "Error over the free model's", "Rows covered", "Curve covered"], rows)


def _beside_the_boosting_machine(X, X_test, y, y_test):
    classes, found = y.dtype.kind != "f", {}
    ours = (AutoRVC if classes else AutoRVR)(interactions=False)
    peer = (ExplainableBoostingClassifier if classes else ExplainableBoostingRegressor)(
        interactions=0, n_jobs=1
    )
    for name, model, read in (("Ours", ours, lambda rows: rows), ("EBM", peer, with_named_gaps)):
        model.fit(read(X), y)
        new = read(X_test)
        found[name] = (
            log_loss(y_test, model.predict_proba(new)) if classes else rms(model.predict(new) - y_test)
        )
    return found


def additive():
    for names in (AMOUNTS, CLASSES):
        found = measure(names, _beside_the_boosting_machine, seeds=[0])
        ratios = found["Ours"] / found["EBM"]
        print(
            ratios.round(3).to_string(),
            f"\nBut for meats: {stats.gmean(ratios.drop('meats', errors='ignore')):.3f}\n",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["exposure", "limits", "order", "monotone", "additive"]:
        globals()[part]()
