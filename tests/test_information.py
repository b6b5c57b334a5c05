import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from sklearn.metrics import mutual_info_score

from bayes_prml.information import conditional_entropy, entropy, kl_divergence, mutual_information


def counts(shape):
    return arrays(int, shape, elements=st.integers(0, 9)).filter(np.any)


tables = counts(array_shapes(min_dims=2, max_dims=2, max_side=5))
joints = tables.map(lambda a: a / a.sum())
distributions = counts(5).map(lambda a: a / a.sum())


def test_the_books_eight_states():
    assert entropy(np.full(8, 1 / 8), base=2) == pytest.approx(3)
    assert entropy([1 / 2, 1 / 4, 1 / 8, 1 / 16, *[1 / 64] * 4], base=2) == pytest.approx(2)


def test_zero_probabilities():
    assert entropy([0, 1]) == 0
    assert kl_divergence([0, 1], [0.5, 0.5], base=2) == pytest.approx(1)
    assert kl_divergence([0.5, 0.5], [0, 1]) == np.inf
    assert mutual_information([[1e-200, 0], [0, 1]]) < 1e-190


def test_conditional_entropy_is_of_the_columns_given_the_rows():
    joint = np.array([[0.5, 0.5], [0, 0]])
    assert conditional_entropy(joint, base=2) == pytest.approx(1)
    assert conditional_entropy(joint.T) == 0


@given(distributions)
def test_entropy_is_the_uniforms_less_the_divergence_from_it(p):
    assert entropy(p) == pytest.approx(np.log(5) - kl_divergence(p, np.full(5, 0.2)), abs=1e-12)


@given(distributions, distributions)
def test_divergence_is_at_least_pinskers_bound_and_zero_from_itself(p, q):
    assert kl_divergence(p, q) >= np.abs(p - q).sum() ** 2 / 2 - 1e-12
    assert kl_divergence(p, p) == 0


@given(joints)
def test_the_chain_rule(joint):
    assert entropy(joint.ravel()) == pytest.approx(conditional_entropy(joint) + entropy(joint.sum(axis=1)))


@given(tables)
def test_mutual_information_is_symmetric_and_the_divergence_from_independence(table):
    joint = table / table.sum()
    product = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    others = [
        mutual_information(joint.T),
        kl_divergence(joint.ravel(), product.ravel()),
        mutual_info_score(None, None, contingency=table),
    ]
    assert_allclose(others, mutual_information(joint), atol=1e-12)
    assert 0 <= mutual_information(product) < 1e-12


def test_leading_axes_give_one_result_each():
    stack = np.random.default_rng(0).dirichlet(np.ones(6), size=4)
    assert_allclose(entropy(stack), [entropy(p) for p in stack])
    assert_allclose(kl_divergence(stack, stack[0]), [kl_divergence(p, stack[0]) for p in stack])
    for function in (conditional_entropy, mutual_information):
        assert_allclose(function(stack.reshape(4, 2, 3)), [function(p.reshape(2, 3)) for p in stack])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy([3, 4]), "not to 7"),
        (lambda: entropy([]), "not to 0"),
        (lambda: entropy([0.5, 0.5], base=1), "base must be"),
        (lambda: kl_divergence([0.5, 0.5], [1]), "q has 1"),
        (lambda: kl_divergence([0.5, 0.5], [2, -1]), "q holds a negative"),
        (lambda: mutual_information([0.5, 0.5]), "a table"),
        (lambda: conditional_entropy(np.eye(2)), "over the table"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
