"""The automatic model on functions without noise, beside scikit-learn's Gaussian process; and `suggest`.

The functions and their ranges are those of Surjanovic and Bingham's library of simulation experiments.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean, qmc, sobol_indices, uniform
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

import bayes_prml


def branin(a, b):
    return (
        (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2
        + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a)
        + 10
    )


def ishigami(a, b, c):
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def circuit(rb1, rb2, rf, rc1, rc2, beta):
    gain = beta * (rc2 + 9)
    return ((12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)


def piston(mass, area, v0, k, p0, ambient, gas):
    force = p0 * area + 19.62 * mass - k * v0 / area
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * p0 * v0 / gas * ambient) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * p0 * v0 / gas * ambient / volume**2))


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    log = np.log(r / rw)
    return 2 * np.pi * tu * (hu - hl) / (log * (1 + 2 * length * tu / (log * rw**2 * kw) + tu / tl))


def wing_weight(area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return 0.036 * area**0.758 * fuel**0.0035 * shape * q**0.006 * (load * gross) ** 0.49 + area * paint


def camel(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


# The lows and the highs of the inputs.
def beam(length, width, load):
    return 50 - 6e-6 * load * length / width**3


def cliff(a, b, c):
    return np.tanh(20 * (a + b / 2 - 1)) + c / 2


STEEP = {beam: ([1, 0.05, 100], [3, 0.2, 1000]), cliff: ([0] * 3, [1] * 3)}
FUNCTIONS = {
    branin: ([-5, 0], [10, 15]),
    ishigami: ([-np.pi] * 3, [np.pi] * 3),
    circuit: ([50, 25, 0.5, 1.2, 0.25, 50], [150, 70, 3, 2.5, 1.2, 300]),
    piston: ([30, 0.005, 0.002, 1000, 9e4, 290, 340], [60, 0.02, 0.01, 5000, 1.1e5, 296, 360]),
    borehole: (
        [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855],
        [0.15, 5e4, 115600, 1110, 116, 820, 1680, 12045],
    ),
    wing_weight: (
        [150, 220, 6, -10, 16, 0.5, 0.08, 2.5, 1700, 0.025],
        [200, 300, 10, 10, 45, 1, 0.18, 6, 2500, 0.08],
    ),
}
LEAST_OF_THE_CAMEL = -1.031628


def runs(function, n, seed, box=None):
    """Return a Latin hypercube and the function's values on it."""
    box = box or (FUNCTIONS | STEEP)[function]
    X = qmc.scale(qmc.LatinHypercube(len(box[0]), seed=seed).random(n), *box)
    return X, function(*X.T)


def peer(function, n, seed):
    warnings.simplefilter("ignore")
    (X, y), (new, truth), box = runs(function, n, seed), runs(function, 2000, 99), FUNCTIONS[function]
    kernel = ConstantKernel(1.0, (1e-3, 1e6)) * Matern(np.ones(X.shape[1]), (1e-2, 1e3), nu=2.5)
    process = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=4, random_state=0)
    mean = process.fit(qmc.scale(X, *box, reverse=True), y).predict(qmc.scale(new, *box, reverse=True))
    return {"GP": np.sqrt(np.mean((mean - truth) ** 2)) / truth.std()}


def ours(function, n, seed, **options):
    (X, y), (new, truth) = runs(function, n, seed), runs(function, 2000, 99)
    model = bayes_prml.AutoRVR(**options).fit(X, y)
    stated, at_runs = model.predict_distribution(new), model.predict_distribution(X)
    low, high = stated.interval(0.95)
    return {
        "Ours": np.sqrt(np.mean((stated.mean() - truth) ** 2)) / truth.std(),
        "Covered": np.mean((low <= truth) & (truth <= high)),
        "Band at the runs": np.median(at_runs.std()) / np.median(stated.std()),
    }


CASES = [
    (function, each * len(box[0]), seed)
    for function, box in FUNCTIONS.items()
    for each in (10, 20)
    for seed in range(3)
]


def report(found):
    found = found.assign(Ratio=found["Ours"] / found["GP"]).set_axis(
        pd.MultiIndex.from_tuples((f.__name__, n) for f, n, _ in CASES)
    )
    table = found.groupby(level=[0, 1], sort=False).agg(dict.fromkeys(found, gmean) | {"Covered": "mean"})
    print(
        table.round(4).to_string(),
        f"\nRatio {gmean(found['Ratio']):.3f}, covered {found['Covered'].mean():.3f}\n",
    )


def accuracy():
    report(
        pd.concat(
            [pd.DataFrame(Parallel(-1)(delayed(each)(*case) for case in CASES)) for each in (peer, ours)],
            axis=1,
        )
    )


def searched(function, box, first, more, seed, goal, at_once=1):
    """Return the runs after `suggest` has added some."""
    X, y = runs(function, first, seed, box)
    for _ in range(more // at_once):
        new = bayes_prml.suggest(
            bayes_prml.AutoRVR().fit(X, y), np.transpose(box), at_once, goal=goal
        ).to_numpy()
        X, y = np.r_[X, new], np.r_[y, function(*new.T)]
    return X, y


def search():
    for box in (([-2, -1], [2, 1]), ([-3, -2], [3, 2])):
        found = Parallel(-1)(delayed(searched)(camel, box, 10, 30, seed, "minimise") for seed in range(10))
        print(
            "Above the camel's least value in",
            box,
            np.round([y.min() - LEAST_OF_THE_CAMEL for _, y in found], 4),
        )


def _explored(function, seed):
    size, (new, truth) = len(FUNCTIONS[function][0]), runs(function, 2000, 99)
    designs = (
        searched(function, FUNCTIONS[function], 10 * size, 10 * size, seed, "explore", 2 * size),
        runs(function, 20 * size, seed),
    )
    explored, plain = (np.std(bayes_prml.AutoRVR().fit(*each).predict(new) - truth) for each in designs)
    return explored / plain


def exploring():
    for function in FUNCTIONS:
        ratios = Parallel(-1)(delayed(_explored)(function, seed) for seed in range(3))
        print(f"{function.__name__}: exploring has {gmean(ratios):.2f} of the error of a Latin hypercube")


def indices():
    exact = {"first": [0.3139, 0.4424, 0.0], "total": [0.5576, 0.4424, 0.2437]}
    for seed in range(5):
        model = bayes_prml.AutoRVR().fit(*runs(ishigami, 200, seed))
        found = bayes_prml.sensitivity(model, np.transpose(FUNCTIONS[ishigami]))
        errors = found[[*exact]].to_numpy() - pd.DataFrame(exact).to_numpy()
        print(f"Ishigami's indices are off by at most {np.abs(errors).max():.4f}")


def held(function, n, seed):
    """Return the share of the intervals that hold the function's own indices, of inputs that matter at all."""
    box = np.transpose((FUNCTIONS | STEEP)[function])
    ranges = [uniform(low, high - low) for low, high in box]
    exact = sobol_indices(func=lambda X: function(*X)[None], n=2**16, dists=ranges, random_state=0)
    exact = np.c_[exact.first_order, exact.total_order].clip(0, 1)
    found = bayes_prml.sensitivity(bayes_prml.AutoRVR().fit(*runs(function, n, seed)), box)
    lower, upper = (found[[f"first_{end}", f"total_{end}"]].to_numpy() for end in ("lower", "upper"))
    return np.mean(((lower <= exact) & (exact <= upper))[exact[:, 1] > 0.01])


def intervals():
    for function, box in (FUNCTIONS | STEEP).items():
        shares = Parallel(-1)(delayed(held)(function, 15 * len(box[0]), seed) for seed in range(10, 20))
        print(f"{function.__name__}: {np.mean(shares):.0%} of the intervals hold the index")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "indices", "intervals", "search", "exploring"]:
        globals()[part]()
