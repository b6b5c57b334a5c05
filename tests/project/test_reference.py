"""The tables of docs/reference.md, held against the estimators' docstrings, signatures and fitted attributes."""

import inspect
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import is_classifier

import bayes_prml

TEXT = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", TEXT, re.MULTILINE | re.DOTALL))
KERNELS, MACHINES = "Shared by the kernel machines", "SVC and SVR"
# The sections that describe each estimator, its own first.
HOMES = {
    **dict.fromkeys(["AutoRVR", "AutoRVC"], ("AutoRVR and AutoRVC",)),
    **dict.fromkeys(["RVR", "RVC"], ("RVR and RVC", KERNELS)),
    **dict.fromkeys(
        ["SparseBayesRegressor", "SparseBayesClassifier"], ("SparseBayesRegressor and SparseBayesClassifier",)
    ),
    **dict.fromkeys(["SVC", "SVR"], (MACHINES, KERNELS)),
    **dict.fromkeys(["NuSVC", "NuSVR", "OneClassSVM"], ("NuSVC, NuSVR and OneClassSVM", MACHINES, KERNELS)),
    **dict.fromkeys(["PolynomialRegressor", "BayesianPolynomialRegressor"], ("The polynomials",)),
    "PlattScaling": ("PlattScaling",),
}
EVERYWHERE = {"record_", "n_features_in_", "feature_names_in_"}
each_estimator = pytest.mark.parametrize("name", HOMES)


def rows(section, heading):
    """Return the names in the first cell of each row of the tables with this first heading, and the second cell."""
    tables = re.findall(rf"^\| {heading}[^\n]*\n\|[-|]+\n((?:\|[^\n]*\n)+)", SECTIONS[section], re.MULTILINE)
    cells = [line.split("|")[1:3] for table in tables for line in table.splitlines()]
    return {name: second for first, second in reversed(cells) for name in re.findall(r"`(\w+)`", first)}


def documented(name, heading):
    """Return the names that a docstring lists under this heading."""
    text = inspect.getdoc(getattr(bayes_prml, name))
    body = re.search(rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", text, re.MULTILINE | re.DOTALL)[1]
    return {
        each for line in re.findall(r"^\w[\w, ]*", body, re.MULTILINE) for each in re.findall(r"\w+", line)
    }


def arguments(name):
    return inspect.signature(getattr(bayes_prml, name)).parameters


@cache
def fitted_attributes(name):
    X, kind = np.random.default_rng(0).normal(size=(40, 2)), getattr(bayes_prml, name)
    model, y = kind(bayes_prml.SVC()) if name == "PlattScaling" else kind(), X[:, 0] + np.sin(5 * X[:, 1])
    model.fit(X, y > 0 if is_classifier(model) else y)
    names = {each for each in object.__dir__(model) if each[-1] == "_" != each[0]} - EVERYWHERE
    return names if hasattr(model, "classes_") else names - {"classes_"}


def test_every_public_name_is_listed_and_every_estimator_has_a_section():
    assert [name for name in bayes_prml.__all__ if f"`{name}`" not in TEXT.split("\n## ")[0]] == []
    assert {name for name in bayes_prml.__all__ if inspect.isclass(getattr(bayes_prml, name))} == {*HOMES}


@each_estimator
def test_each_argument_is_in_the_docstring_and_has_its_default_in_a_table(name):
    assert documented(name, "Parameters") == {*arguments(name)}
    stated = {
        key: cell for section in reversed(HOMES[name]) for key, cell in rows(section, "Argument").items()
    }
    for argument, parameter in arguments(name).items():
        default = "required" if parameter.default is parameter.empty else parameter.default
        spelled = {str: json.dumps, float: "{:g}".format}.get(type(default), str)(default)
        spelled = "required" if default == "required" else spelled
        assert spelled in re.split(r"[\s,;`]+", stated[argument]), argument


@each_estimator
def test_the_docstring_and_the_reference_have_each_fitted_attribute(name):
    text = "".join(SECTIONS[section] for section in HOMES[name])
    assert documented(name, "Attributes") == fitted_attributes(name)
    assert {each for each in fitted_attributes(name) if f"`{each}`" not in text} == set()


@pytest.mark.parametrize("section", sorted({section for homes in HOMES.values() for section in homes}))
def test_the_tables_name_nothing_that_the_docstrings_lack(section):
    names = [name for name, homes in HOMES.items() if section in homes]
    for table, heading in (("Argument", "Parameters"), ("Attribute", "Attributes")):
        assert rows(section, table).keys() <= {each for name in names for each in documented(name, heading)}
