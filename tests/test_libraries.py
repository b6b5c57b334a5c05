"""The rules of the libraries that the package stands on: Numba's cache, BLAS's threads, scikit-learn's arguments."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
import sklearn
from joblib import cpu_count
from sklearn import svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

import bayes_prml
from bayes_prml import RVR, SVC, SVR, PlattScaling, cross_check, draw_posterior, resources
from bayes_prml.checks import sample_statement, stack
from bayes_prml.models.bayesian import gaussian_regression
from bayes_prml.selection import samples

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.sin(X[:, 0]) + 0.3 * np.random.default_rng(1).normal(size=60)


def output_of(code, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "BAYES_PRML_SIMD_WIDTH"}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=cwd, env=environment | variables, text=True).strip()


def test_a_change_to_an_inlined_helper_reaches_its_cached_callers(tmp_path):
    core = tmp_path / "bayes_prml" / "core"
    shutil.copytree(
        Path(bayes_prml.__file__).parent, core.parent, ignore=shutil.ignore_patterns("__pycache__")
    )
    helper = "from bayes_prml.core.compiled import inlined\n@inlined\ndef factor(): return {}\n"
    (core / "caller.py").write_text(
        "from bayes_prml.core.compiled import compiled\nfrom bayes_prml.core.helper import factor\n"
        "@compiled\ndef call(): return factor()\n"
    )
    for value in ("2", "30"):
        (core / "helper.py").write_text(helper.format(value))
        assert output_of("from bayes_prml.core.caller import call; print(call())", tmp_path) == value
    assert list(core.glob("__pycache__/caller*.nbi"))


def test_the_vector_width_follows_numbas_target_and_not_the_host():
    code = "from bayes_prml.core.simd import WIDTH; print(WIDTH)"
    assert output_of(code, NUMBA_CPU_NAME="generic") == "8"
    assert output_of(code, NUMBA_CPU_NAME="skylake-avx512", NUMBA_CPU_FEATURES="+avx2,+avx512f") == "32"


THREADS = """
import threading
from threadpoolctl import threadpool_info, threadpool_limits
from bayes_prml.resources import working

def counts():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

def second():
    with working(1):
        entered.set()
        left.wait()

before, entered, left = counts(), threading.Event(), threading.Event()
with working(1):  # This thread is the first in, and lives on, but the other is the last out.
    (other := threading.Thread(target=second)).start()
    entered.wait()
during = counts()
left.set()
other.join()
print(set(during), counts() == before)
"""


def test_overlapping_fits_give_blas_its_threads_back():
    assert output_of(THREADS, OMP_NUM_THREADS="2") == "{1} True"


def test_a_search_leaves_the_warning_filters_alone(monkeypatch):
    seen, fit = [], samples.fit
    monkeypatch.setattr(
        samples, "fit", lambda *given, **more: seen.append(list(warnings.filters)) or fit(*given, **more)
    )
    RVR(gamma="learn").fit(X, Y)
    assert len(seen) > 10
    assert all(filters == seen[0] for filters in seen)


def test_a_blas_that_cannot_be_seen_leaves_the_cores_available(monkeypatch):
    monkeypatch.setattr(resources, "_HOLD", resources._BlasHold())
    monkeypatch.setattr(resources._HOLD, "_blas", ThreadpoolController().select(user_api="none"))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with resources.working(1) as workers:
        assert workers.threads == cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with resources.working(1) as workers:
        assert workers.threads == 1


def test_every_argument_of_scikit_learns_machines_is_accepted():
    for ours, theirs, y in [(SVC, svm.SVC, Y > 0), (SVR, svm.SVR, Y)]:
        given = theirs(cache_size=50, shrinking=False).get_params()
        given |= {"probability": False, "random_state": 0} if ours is SVC else {}
        np.testing.assert_array_equal(ours(**given).fit(X, y).dual_coef_, ours().fit(X, y).dual_coef_)
    with pytest.raises(ValueError, match="PlattScaling"):
        SVC(probability=True).fit(X, Y > 0)


@pytest.mark.parametrize("scorer", [SVC(), make_pipeline(StandardScaler(), SVC())], ids=["plain", "pipeline"])
def test_platt_scaling_works_with_metadata_routing(scorer):
    weights, groups = 1 + np.arange(60) % 3, np.arange(60) // 4
    plain = PlattScaling(scorer).fit(X, Y > 0, weights, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        outer = make_pipeline(PlattScaling(scorer).set_fit_request(sample_weight=True, groups=True))
        outer.fit(X, Y > 0, sample_weight=weights, groups=groups)
        assert cross_check(outer, X, Y > 0, sample_weight=weights, groups=groups).passed
    assert outer[0].slope_ == plain.slope_


@pytest.mark.parametrize("weights", [None, np.ones(60)], ids=["observed", "potential"])
def test_a_sampled_statement_has_what_loo_needs(weights):
    """Leaving a row out of a Gaussian linear model has a closed form."""
    statement = gaussian_regression(X, Y, weight_precision=1.0, noise_precision=6.0, sample_weight=weights)
    precision = np.linalg.inv(X @ X.T + np.eye(60) / 6)
    own = precision.diagonal()
    exact = np.sum(np.log(own / (2 * np.pi)) - (precision @ Y) ** 2 / own) / 2
    assert stack.leave_one_out(sample_statement(statement, draws=300, random_state=0)) == pytest.approx(
        exact, abs=0.3
    )


def test_drawing_on_new_rows_asks_for_the_training_data():
    with pytest.raises(ValueError, match="Pass the training data"):
        draw_posterior(RVR().fit(X, Y), X[:5] + 1, Y[:5])


@pytest.mark.parametrize(
    ("last", "y"),
    [(RVR(), Y), (RVR(transform="log"), np.exp(Y)), (PlattScaling(SVC()), Y > 0)],
    ids=["rvr", "log", "platt"],
)
def test_transformers_that_give_frames_change_nothing(last, y):
    model = make_pipeline(StandardScaler(), last)
    if isinstance(last, PlattScaling):
        model = PlattScaling(make_pipeline(StandardScaler(), SVC()))
    answer = getattr(model, "predict_proba", model.predict)
    model.fit(X, y)
    expected = answer(X)
    with sklearn.config_context(transform_output="pandas"):
        model.fit(X, y)
        np.testing.assert_allclose(answer(X), expected, atol=1e-12)
        if isinstance(model, PlattScaling):
            assert cross_check(model, X, y).passed
        else:
            assert draw_posterior(model, X, y, draws=2).posterior["w"].size
