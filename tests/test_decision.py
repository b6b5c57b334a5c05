import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from bayes_prml.decision import combine_posteriors, correct_priors, decide, expected_loss


def distributions(*shape, least=0):
    counts = arrays(int, shape, elements=st.integers(least, 9)).filter(lambda a: a.sum(axis=-1).all())
    return counts.map(lambda a: a / a.sum(axis=-1, keepdims=True))


def test_the_books_cancer_losses_treat_a_small_risk():
    proba = [[0.002, 0.998], [0.0005, 0.9995]]
    choice, rejected = decide(proba, loss=[[0, 1000], [1, 0]])
    assert_array_equal(choice, [0, 1])
    assert_array_equal(decide(proba)[0], [1, 1])
    assert not rejected.any()


@given(distributions(5, 3), arrays(int, (3, 3), elements=st.integers(-9, 9)))
def test_no_decision_has_less_expected_loss(proba, loss):
    for p, j in zip(proba, decide(proba, loss)[0], strict=True):
        risks = [sum(loss[k, other] * p[k] for k in range(3)) for other in range(3)]
        assert risks[j] <= min(risks) + 1e-12


@given(distributions(5, 4))
def test_equal_losses_choose_a_most_probable_class(proba):
    assert_allclose(proba[range(5), decide(proba, 1 - np.eye(4))[0]], proba.max(axis=1))


def test_rejection_looks_at_the_largest_probability_whatever_the_loss():
    choice, rejected = decide([[0.1, 0.9], [0.2, 0.8], [0.4, 0.6]], [[0, 100], [1, 0]], reject_below=0.8)
    assert_array_equal(choice, [0, 0, 0])
    assert_array_equal(rejected, [False, False, True])


def test_an_infinite_loss_counts_only_where_it_can_happen():
    assert_array_equal(expected_loss([[0, 1], [0.5, 0.5]], [[0, np.inf], [2, 0]]), [[2, 0], [1, np.inf]])


def test_one_row_no_rows_and_single_precision():
    assert decide([0.3, 0.7]) == (1, False)
    assert decide(np.empty((0, 3)))[0].shape == (0,)
    assert decide(np.full((1, 3), 1 / 3, dtype=np.float32))[0] == [0]


@given(distributions(3, 4, least=1), distributions(3, least=1), distributions(3))
def test_corrected_priors_equal_bayes_theorem_at_the_new_rates(likelihood, trained, actual):
    def posterior(prior):
        return likelihood.T * prior / (likelihood.T @ prior)[:, None]

    assert_allclose(correct_priors(posterior(trained), trained=trained, actual=actual), posterior(actual))


@given(distributions(4, 3, least=1), distributions(3, least=1))
def test_combined_models_equal_bayes_theorem_on_all_the_evidence(likelihoods, prior):
    each = likelihoods * prior / (likelihoods @ prior)[:, None]
    joint = likelihoods.prod(axis=0) * prior
    assert_allclose(combine_posteriors(each, prior=prior), joint / joint.sum())


def test_many_confident_models_do_not_underflow():
    probas = [[[1e-200, 1.0]], [[1.0, 1e-200]]] * 3
    assert_allclose(combine_posteriors(probas, prior=[0.5, 0.5]), [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: decide([[0.5, 0.6]]), "must sum to one"),
        (lambda: decide([[-0.5, 1.5]]), "negative"),
        (lambda: decide([[np.nan, 1]]), "missing"),
        (lambda: decide(1.0), "list of probabilities"),
        (lambda: decide([[0.5, 0.5]], np.eye(3)), "there are 2 classes"),
        (lambda: decide([[0.5, 0.5]], [[0, np.nan], [1, 0]]), "loss holds a missing"),
        (lambda: decide([[0.5, 0.5]], reject_below=80), "between 0 and 1"),
        (lambda: decide([[0.5, 0.5]], reject_below=np.nan), "between 0 and 1"),
        (lambda: correct_priors([0.5, 0.5], trained=[0, 1], actual=[0.5, 0.5]), "rate zero"),
        (lambda: correct_priors([0.5, 0.5], trained=[1], actual=[0.5, 0.5]), "there are 2 classes"),
        (lambda: combine_posteriors([[0, 1], [1, 0]], prior=[0.5, 0.5]), "every class is ruled out"),
        (lambda: combine_posteriors([0, 1], prior=[0.5, 0.5]), "one or more models"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
