"""The fits on which the solvers' heuristics are judged. Each suite yields a model, with its training and test rows."""

import kinds
import numpy as np
import recovery
from scipy.stats import qmc
from sklearn import datasets
from sklearn.preprocessing import scale
from speed_cases import CASES, DATA, Case

from bayes_prml import RVC, RVR, SparseBayesClassifier, SparseBayesRegressor

_TERMS = {"kernel": None, "terms": ("linear", "additive", "products")}


def _split(model, X, y, rows, seed=0):
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = order[:rows], order[rows : rows + 5000]
    return model, X[train], y[train], X[test], y[test]


def _timed(kind, keep):
    for case in CASES:
        if case.model == kind.__name__ and keep(case):
            yield kind(**case.settings), *case.load()


def kernel_regressions():
    return _timed(RVR, lambda case: case.rows <= 2000)


def long_tables():
    yield from _timed(RVR, lambda case: case.rows >= 2000 and case.data != "flights")
    yield from _timed(RVC, lambda case: case.rows >= 2000)


def kernel_classifiers():
    yield from _timed(RVC, lambda case: case.rows <= 1300 and "classes" not in case.job)
    for seed in range(3):  # Narrow kernels on classes that lie apart make a fit cycle.
        X, y = datasets.make_moons(2300, noise=0.12, random_state=seed)
        yield _split(RVC(gamma=30.0), scale(X), y, 300)
        yield _split(RVC(gamma=0.3), *_wine(), 120, seed)


def _wine():
    X, y = datasets.load_wine(return_X_y=True)
    return scale(X), y


def many_classes():
    yield RVC(gamma=0.1), *Case("", "RVC", "digits", 800).load()
    yield RVC(gamma=0.03), *Case("", "RVC", "ten classes", 600).load()


def low_rank_kernels():
    for seed in range(3):
        X, y = datasets.make_friedman1(2200, n_features=5, noise=1.0, random_state=seed)
        for settings in ({"kernel": "linear"}, {"kernel": "poly", "degree": 2}):
            yield _split(RVR(**settings), scale(X), y, 200)
            yield _split(RVC(**settings), scale(X), y > np.median(y), 200)


def _borehole(unit):
    """The flow through a borehole (Harper and Gupta 1983)."""
    low = [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]
    high = [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]
    rw, r, Tu, Hu, Tl, Hl, L, Kw = qmc.scale(unit, low, high).T
    return 2 * np.pi * Tu * (Hu - Hl) / (np.log(r / rw) * (1 + Tu / Tl) + 2 * L * Tu / (rw**2 * Kw))


def _ishigami(unit):
    a, b, c = (np.pi * (2 * unit - 1)).T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def _friedman(unit):
    a, b, c, d, e = unit.T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def simulators():
    for function, inputs, rows in ((_borehole, 8, 80), (_ishigami, 3, 200), (_friedman, 5, 100)):
        for seed in range(4):
            X, fresh = (qmc.LatinHypercube(inputs, seed=seed + n).random(n) for n in (rows, 2000))
            width = RVR(gamma="learn_per_input").fit(X, function(X)).gamma_
            yield RVR(gamma=width), X, function(X), fresh, function(fresh)


def wide_tables():
    for case in recovery.CASES[:6]:
        for seed in range(4):
            X, y, coef = case.draw(seed)
            fresh = recovery.Case(1000, case.columns, 1, 0.0, case.correlation).draw(100 + seed)[0]
            noise = case.noise * np.random.default_rng(seed).normal(size=1000)
            yield SparseBayesRegressor(), X, y, fresh, fresh @ coef + noise
    for seed in range(4):
        yield _split(SparseBayesRegressor(), *DATA["meats"](0), 150, seed)


def rare_words():
    """Classes that follow three amounts, beside 600 idle words that each mark a few rows."""
    for seed in range(8):
        rng = np.random.default_rng(seed)
        words = rng.random((2400, 600)) < rng.choice([1, 2, 4], 600) / 400
        X = np.hstack([rng.normal(size=(2400, 3)), words])
        yield _split(SparseBayesClassifier(), X, X[:, :3] @ [2.5, -2, 1.5] > rng.logistic(size=2400), 400)
        y = np.argmax(3 * X[:, :3] + rng.gumbel(size=(2400, 3)), axis=1)
        yield _split(SparseBayesClassifier(), X, y, 400)


def penalised_terms():
    for name in ("Sacramento", "Hitters", "College", "Carseats", "Computers", "car_prices"):
        X, y = DATA[name](0)
        for sparsity in (1.0, 3.0):
            yield _split(RVR(**_TERMS, sparsity=sparsity), X, y, min(1000, len(y) * 7 // 10))
    for name in ("credit_data", "attrition", "mlc_churn", "OJ", "email", "hpc_data"):
        yield _split(RVC(**_TERMS, sparsity=3.0), *DATA[name](0), 750)


def own_parameters():
    for kind, (settings, _) in kinds.KINDS.items():
        if settings.get("noise") or settings.get("likelihood") in ("student", "negative_binomial"):
            for seed, gamma in enumerate((0.02, 0.1)):
                train, test = kinds.draw(kind, 400, seed), kinds.draw(kind, 3000, 100 + seed)
                yield RVR(gamma=gamma, **settings), train.X, train.y, test.X, test.y


def staged_regressions():
    yield RVR(gamma=0.05, solver="staged"), *Case("", "RVR", "friedman1", 50_000).load()
    yield RVR(gamma=0.1, solver="staged"), *Case("", "RVR", "sinc", 50_000).load()
    yield RVR(gamma=0.02, solver="staged"), *Case("", "RVR", "flights", 50_000).load()


def staged_classifiers():
    yield RVC(gamma=1.0, solver="staged"), *Case("", "RVC", "moons", 50_000).load()
    yield RVC(gamma=0.02, solver="staged"), *Case("", "RVC", "clusters20", 20_000).load()
    X, y = datasets.make_blobs([29_700, 300], 2, centers=[[0, 0], [5, 5]], random_state=0)
    yield _split(RVC(gamma=0.5, solver="staged"), X, y, 25_000)
