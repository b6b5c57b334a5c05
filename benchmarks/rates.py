"""How close the inner kernels come to this machine's matrix-product rate, on one thread."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_prml.core.kernels import Gaussian
from bayes_prml.core.kernels.settings import KernelSettings
from bayes_prml.core.terms.candidates import KernelCandidates, Probes
from bayes_prml.core.terms.dictionary import Dictionary
from bayes_prml.core.workers import Workers


def seconds(action):
    return min(timeit.repeat(action, number=1, repeat=7))


def main():
    rng = np.random.default_rng(0)
    square = rng.normal(size=(2000, 2000))
    peak = len(square) ** 3 / seconds(lambda: square @ square)
    print("| Kernel | 10⁹ multiply-adds a second | Of the matrix product |\n|---|--:|--:|")
    rates = {"NumPy's matrix product, 2,000 square": peak}
    kernel = Gaussian(0.01)
    for inputs in (
        20,
        100,
    ):  # One multiply-add for each input; the subtraction and the exponential are not counted.
        X = kernel.prepare(rng.normal(size=(4000, inputs)))
        time = seconds(lambda X=X: kernel.combine(np.ones(1000), X[:1000], X))
        rates[f"SVM residual update, {inputs} inputs"] = 1000 * X.size / time
    rows, settings = np.arange(8000), KernelSettings("rbf", 0.01, degree=3, coef0=1.0)
    candidates = KernelCandidates(settings, rng.normal(size=(8000, 20)), rows, centres=rows)
    dictionary, vectors = Dictionary([candidates], 8000, Workers(), bias=True), rng.normal(size=(100, 8000))
    time = seconds(lambda: dictionary.products(Probes(vectors, np.ones(8000)), np.arange(dictionary.size)))
    rates["RVM scan, 100 weights and 20 inputs"] = 8000**2 * 120 / time
    for name, rate in rates.items():
        print(f"| {name} | {rate / 1e9:.0f} | {rate / peak:.0%} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
