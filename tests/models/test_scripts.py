"""Runs each script in models/, and holds it to what its docstring says."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_prml.models.bayesian  # noqa: F401  (loads ArviZ without its notice, ahead of any script)

FOLDER = Path(__file__).parents[2] / "models"
DRAWS = ("chain", "draw")


def inside(draws, value):
    return np.quantile(draws, 0.05) < value < np.quantile(draws, 0.95)


def near_the_closed_form(w, mean, sigma):
    deviation = np.sqrt(np.diag(sigma))
    shift, ratio = (w.mean(DRAWS).values - mean) / deviation, w.std(DRAWS).values / deviation
    return np.abs(shift).max() < 0.2 and ratio == approx(1, abs=0.2)


CLAIMS = {
    "ridge": lambda stated, fast, **_: stated == approx(fast, abs=1e-5),
    "polynomial_posterior": lambda w, fast, **_: near_the_closed_form(w, fast.coef_, fast.sigma_),
    "polynomial_hyperpriors": lambda posterior, fast, **_: inside(posterior["beta"], fast.noise_precision_),
    "rvm_posterior": lambda w, fast, **_: near_the_closed_form(w, fast.dual_coef_, fast.sigma_),
    "rvm_evidence": lambda search, fast, **_: -search.fun == approx(fast.log_evidence_, abs=0.2),
    "rvm_hierarchical": lambda posterior, **_: (
        set(np.argsort(posterior["alpha"].median(DRAWS).values)[:2]) == {0, 3}
    ),
    "sparse_linear": lambda w, fast, **_: (
        {3, 70, 151} <= set(fast.support_)
        and w.mean(axis=0) == approx(fast.coef_[fast.support_], abs=0.2 * fast.coef_std_.max())
        and w.std(axis=0) == approx(fast.coef_std_[fast.support_], rel=0.2)
    ),
    "rvm_student_t": lambda errors, **_: max(errors[1:]) < errors[0] / 2,
    "rvm_transform": lambda evidence, sampled, fast, X, **_: (
        max(evidence, key=evidence.get) == "log" and sampled == approx(fast.predict(X), rel=0.02)
    ),
    "rvm_varying_noise": lambda true_noise, fitted, sampled, **_: (
        fitted == approx(sampled, rel=0.1) and np.median(np.abs(fitted / true_noise - 1)) < 0.2
    ),
    "rvm_counts": lambda w, poisson, dispersion, fast, **_: (
        near_the_closed_form(w, poisson.dual_coef_, poisson.sigma_) and inside(dispersion, fast.dispersion_)
    ),
    "rvm_known_errors": lambda posterior, fast, **_: inside(posterior["beta"], fast.noise_precision_),
    "rvm_bernoulli": lambda shift, fast, **_: 0 < np.mean(shift * np.sign(fast.dual_coef_)) < 1,
    "rvm_softmax": lambda change, **_: change < 0.15,
    "svm_hard_margin": lambda a, multipliers, dual, fast, **_: (
        a == approx(multipliers, abs=1e-5) and dual.value == approx(fast.dual_objective_, rel=1e-3)
    ),
    "svm_soft_margin": lambda optima, **_: list(optima.values()) == approx([optima["SMO"]] * 4, rel=1e-4),
    "svm_sweep_c": lambda margins, slacks, **_: (
        np.diff([margins, slacks]).max() < 1e-4 < margins[0] - margins[-1]
    ),
    "svm_sign_constraint": lambda weights, **_: (
        weights["plain"].min() < -0.01 < -1e-7 < weights["w ≥ 0"].min()
    ),
    "svm_l1_penalty": lambda used, **_: {0, 1} <= set(used["L1"]) and len(used["L1"]) < len(used["L2"]) / 2,
    "logistic_against_hinge": lambda pulling, t, **_: 2 * pulling["hinge"] < pulling["logistic"] == len(t),
    "platt_sigmoid": lambda A, B, fast, **_: approx([A, B], abs=1e-3) == [fast.slope_, fast.offset_],
    "nu_svc": lambda optima, errors, nu, vectors, **_: (
        optima == approx([optima[2]] * 3, rel=1e-5) and errors <= nu <= vectors
    ),
    "nu_svr": lambda tubes, **_: tubes == approx([tubes[2]] * 3, rel=1e-3),
    "one_class": lambda optima, **_: optima == approx([optima[2]] * 3, rel=1e-5),
    "svr": lambda primal, dual, fast, **_: (
        [primal.value, dual.value] == approx([fast.dual_objective_] * 2, rel=1e-3)
    ),
}


def test_every_claim_has_its_script():
    assert set(CLAIMS) == {script.stem for script in FOLDER.glob("*.py")}


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_script(script, capsys):
    assert script.name in (FOLDER / "README.md").read_text(encoding="utf-8")
    assert CLAIMS[script.stem](**runpy.run_path(str(script))), capsys.readouterr().out
