"""How close the inner kernels come to this machine's matrix-product rate, on one thread."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from bayes_prml.core.kernels import Gaussian
from bayes_prml.core.rvm.candidates import Basis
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
    basis = Basis(kernel, kernel.prepare(rng.normal(size=(8000, 20))), Workers(), bias=True)
    right = rng.normal(size=(100, 8000))
    time = seconds(lambda: basis.products(right, np.ones(8000), np.arange(basis.size)))
    rates["RVM scan, 100 weights and 20 inputs"] = 8000**2 * 120 / time
    for name, rate in rates.items():
        print(f"| {name} | {rate / 1e9:.0f} | {rate / peak:.0%} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
