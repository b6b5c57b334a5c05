"""The fits on which the solvers' heuristics are judged. Each suite yields a model, with its training and test rows."""

import kinds
import numpy as np
import recovery
from scipy.stats import qmc
from sklearn import datasets
from sklearn.preprocessing import scale
from speed_cases import CASES, DATA, LARGE, Case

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
    yield from _timed(RVR, lambda case: case.rows >= 4000)
    yield from _timed(RVC, lambda case: case.rows >= 2000)
    for case in LARGE[:2]:
        yield (RVR if case.model == "RVR" else RVC)(**case.settings), *case.load()
    yield RVR(gamma=0.1), *Case("", "RVR", "sinc", 20_000).load()
    yield RVC(gamma=1.0), *Case("", "RVC", "moons", 20_000).load()


def kernel_classifiers():
    yield from _timed(RVC, lambda case: case.rows <= 1300 and "classes" not in case.job)


def separable_classes():
    """Classes that lie apart make Laplace's approximation overshoot, and a fit cycle."""
    for seed in range(6):
        X, y = datasets.make_moons(2300, noise=0.12, random_state=seed)
        blobs = datasets.make_blobs(2090, centers=3, cluster_std=0.3, random_state=seed)
        digits, labels = DATA["digits"](0)
        for gamma in (0.03, 1.0, 30.0, 300.0):
            yield _split(RVC(gamma=gamma), scale(X), y, 300)
            yield _split(RVC(gamma=gamma), scale(blobs[0]), blobs[1], 90)
        for model in (RVC(gamma=0.003), RVC(gamma=0.3), RVC(kernel="linear"), RVC(kernel="poly")):
            yield _split(model, *_wine(), 120, seed)
            yield _split(model, digits, labels == seed, 500, seed)


def repeated_rows():
    """A few rows of overlapping classes, each seen several times, make the weights swing to and fro."""
    for seed in range(100):
        rng = np.random.default_rng(seed)
        noise = RVC(multi_class="ovr"), rng.random((515, 30)), np.arange(515) % 3, 15
        moons = RVC(kernel="sigmoid"), *datasets.make_moons(1100, noise=0.3, random_state=seed), 100
        for model, X, y, X_test, y_test in (_split(*noise), _split(*moons)):
            repeats = rng.integers(1, 5, len(y))
            yield model, X.repeat(repeats, axis=0), y.repeat(repeats), X_test, y_test


def _wine():
    X, y = datasets.load_wine(return_X_y=True)
    return scale(X), y


def many_classes():
    yield RVC(gamma=0.1), *Case("", "RVC", "digits", 800).load()
    yield RVC(gamma=0.03), *Case("", "RVC", "ten classes", 600).load()


def low_rank_kernels():
    for seed, noise in enumerate((0.0, 0.0, 0.01, 0.01, 0.5, 0.5)):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3500, 2))
        for kernel in ("linear", "poly"):
            y = X @ [2, -1] + (kernel == "poly") * X[:, 0] ** 2 * X[:, 1] + noise * rng.normal(size=len(X))
            yield _split(RVR(kernel=kernel), X, y, 1500)
            yield _split(RVC(kernel=kernel), X, y > 0, 1500)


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
    for case in [*recovery.CASES[:6], recovery.Case(100, 512, 25, 0.05), recovery.Case(300, 3000, 50, 0.5)]:
        for seed in range(6):
            X, y, coef = case.draw(seed)
            fresh = recovery.Case(1000, case.columns, 1, 0.0, case.correlation).draw(100 + seed)[0]
            noise = case.noise * np.random.default_rng(seed).normal(size=1000)
            yield SparseBayesRegressor(), X, y, fresh, fresh @ coef + noise
    for seed in range(4):
        yield _split(SparseBayesRegressor(), *DATA["meats"](0), 150, seed)


def wide_noise():
    """So few rows that some group of the columns fits any targets."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        yield _split(SparseBayesRegressor(), rng.normal(size=(1012, 100)), rng.normal(size=1012), 12)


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
            for seed, gamma in enumerate((0.005, 0.02, 0.05, 0.1, 0.3)):
                train, test = kinds.draw(kind, 400, seed), kinds.draw(kind, 3000, 100 + seed)
                yield RVR(gamma=gamma, **settings), train.X, train.y, test.X, test.y


def staged_regressions():
    yield RVR(gamma=0.05, solver="staged"), *Case("", "RVR", "friedman1", 50_000).load()
    yield RVR(gamma=0.1, solver="staged"), *Case("", "RVR", "sinc", 50_000).load()
    yield RVR(gamma=0.02, solver="staged"), *Case("", "RVR", "flights", 50_000).load()
    rng = np.random.default_rng(0)
    X = rng.uniform(-3, 3, (35_000, 2))
    faint = 0.15 * np.sin(2 * X[:, 0]) * np.sin(2 * X[:, 1]) + rng.normal(size=len(X))
    yield _split(RVR(gamma=2.0, solver="staged", sparsity=3), X, faint, 30_000)


def staged_classifiers():
    yield RVC(gamma=1.0, solver="staged"), *Case("", "RVC", "moons", 50_000).load()
    yield RVC(gamma=0.02, solver="staged"), *Case("", "RVC", "clusters20", 20_000).load()
    for seed in range(2):
        X, y = datasets.make_moons(25_000, noise=0.1, random_state=seed)
        yield _split(RVC(gamma=3.0, solver="staged"), X, y, 20_000)
        X, y = datasets.make_blobs([24_700, 300], 2, centers=[[0, 0], [3, 3]], random_state=seed)
        yield _split(RVC(gamma=0.5, solver="staged"), X, y, 20_000)


def long_staged_classifiers():
    yield RVC(gamma=1.0, solver="staged"), *Case("", "RVC", "moons", 500_000).load()
    yield RVC(gamma=0.02, solver="staged"), *Case("", "RVC", "clusters20", 100_000).load()
