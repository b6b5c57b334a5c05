import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from bayes_prml import (
    RVC,
    RVR,
    SVC,
    SVR,
    AutoRVC,
    AutoRVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PlattScaling,
    SparseBayesClassifier,
    SparseBayesRegressor,
)

ESTIMATORS = [
    RVR(),
    RVC(),
    SVC(),
    SVR(),
    NuSVC(),
    NuSVR(),
    OneClassSVM(),
    PlattScaling(SVC(), cv=2),
    SparseBayesRegressor(),
    SparseBayesClassifier(),
]
VARIANTS = [
    RVR(noise="varying"),
    RVR(likelihood="student"),
    RVR(terms=("linear", "additive", "products"), sparsity=1),
    RVC(multi_class="ovr"),
    SVC(kernel="precomputed"),
    RVR(kernel="precomputed"),
]


def expected_failures(estimator):
    if not isinstance(estimator, SVC | SVR | NuSVC | NuSVR | OneClassSVM | PlattScaling):
        return {}
    reason = (
        "gamma='scale' is 1 / X.var() without weights, as in scikit-learn, so repeating rows changes the kernel. "
        "test_svm.py and test_nu.py show the equivalence at a fixed gamma and a tight tolerance."
    )
    failures = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    if isinstance(estimator, NuSVC):
        failures["check_class_weight_classifiers"] = (
            "Under class weights of 1000 and 0.0001, nu=0.5 is infeasible."
        )
    return failures


# scikit-learn's tables are tiny, and many have random targets, so these warnings are deserved.
toy_tables = pytest.mark.filterwarnings("ignore:There are only")


@toy_tables
@parametrize_with_checks(ESTIMATORS + VARIANTS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    if "array_api" in check.func.__name__:  # It runs only if SciPy was imported with SCIPY_ARRAY_API set.
        assert not estimator.__sklearn_tags__().array_api_support
    else:
        check(estimator)


@toy_tables
@pytest.mark.slow
@parametrize_with_checks([AutoRVR(), AutoRVC()])
def test_scikit_learn_checks_of_the_automatic_models(estimator, check):
    test_scikit_learn_checks(estimator, check)


@toy_tables
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", [RVR(), RVC(), SVC(), SVR()], ids=repr)
def test_grid_search_over_a_pipeline(estimator, wave):
    X, y = wave
    y = np.where(y > 0, "up", "down") if is_classifier(estimator) else y
    grid = {f"{type(estimator).__name__.lower()}__gamma": [100.0, 1.0]}
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), grid, cv=3)
    search.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    assert list(search.best_params_.values()) == [1.0]
    assert search.best_score_ > 0.75


@pytest.mark.parametrize("estimator", [RVR(), RVC(), SVC(), SVR()], ids=repr)
def test_threads_change_no_digit_and_are_given_back(estimator):
    X = np.random.default_rng(0).normal(size=(1500, 4))
    y = np.sin(X).sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
    y = y > 0 if is_classifier(estimator) else y
    fits = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            before = threadpool_info()
            fits.append(clone(estimator).fit(X, y))
            assert threadpool_info() == before
    np.testing.assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)


SERIAL_BLAS = """
from threadpoolctl import ThreadpoolController
from bayes_prml.resources import working

pools = ThreadpoolController().select(user_api="blas").lib_controllers
for pool in pools:
    pool.set_num_threads(2)
pools[0].set_num_threads(1)
before = [pool.num_threads for pool in pools]
with working(memory_mb=1) as workers:
    assert workers.threads == max(before)
    assert {pool.num_threads for pool in pools} == {1}
assert [pool.num_threads for pool in pools] == before
"""


def test_a_serial_blas_of_another_package_takes_no_threads_away():
    """In a process of its own, since which BLAS libraries this one has loaded depends on the tests before."""
    subprocess.run([sys.executable, "-c", SERIAL_BLAS], check=True)


@pytest.mark.parametrize(
    "argument",
    [
        {"kernel": "gauss"},
        {"gamma": -1},
        {"gamma": "wide"},
        {"gamma": [1, 2, 3]},
        {"tol": 0},
        {"degree": 1.5},
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [RVR, RVC, SVC, SVR])
def test_a_bad_argument_is_named(kind, argument, blobs):
    with pytest.raises(ValueError, match=next(iter(argument))):
        kind(**argument).fit(*blobs())


def test_importing_the_estimators_loads_no_heavy_library():
    code = (
        "import sys; from bayes_prml import RVR, RVC, SVC, SVR, PolynomialRegressor, load, save;"
        "print(sorted({'pymc', 'arviz', 'cvxpy', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[]"
