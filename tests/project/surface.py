"""Describes the public surface: every name, argument, default, fitted attribute and flag.

At a release, `python tests/project/surface.py > tests/project/released.json` records it.
"""

import inspect
import json
from enum import EnumMeta
from importlib import import_module
from typing import get_args

import numpy as np
import typer
from sklearn.base import is_classifier

import bayes_prml
from bayes_prml.cli import app, commands

MODULES = ["", ".checks", ".report", ".decision", ".information", ".models.bayesian", ".models.convex"]


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters]


def public_names(module):
    own = [
        name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__
    ]
    return [name for name in getattr(module, "__all__", own) if not name.startswith("_")]


def callables():
    found = {}
    for module in (import_module(f"bayes_prml{suffix}") for suffix in MODULES):
        for name in public_names(module):
            found[f"{module.__name__}.{name}"] = arguments(value := getattr(module, name))
            for method, function in (
                inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else []
            ):
                if not method.startswith("_") and function.__module__.startswith("bayes_prml"):
                    found[f"{module.__name__}.{name}.{method}"] = arguments(function)
    return found


def fitted_attributes():
    X = np.random.default_rng(0).normal(size=(40, 2))
    found = {}
    for name in public_names(bayes_prml):
        if inspect.isclass(kind := getattr(bayes_prml, name)):
            model = kind(bayes_prml.SVC()) if name == "PlattScaling" else kind()
            y = X[:, 0] + np.sin(5 * X[:, 1])
            model.fit(X, y > 0 if is_classifier(model) else y)
            names = [each for each in dir(model) if each[-1] == "_" != each[0] and hasattr(model, each)]
            found[name] = {each: np.ndim(getattr(model, each)) for each in names}
    return found


def flags():
    """Read each command's options from its function, which is how Typer reads them."""
    group, found = typer.main.get_command(app), {}
    for name, command in {"": group, **group.commands}.items():
        declared = inspect.signature(getattr(commands, name or "bayes_prml")).parameters
        for option in command.params:
            kind, default = get_args(declared[option.name].annotation)[0], declared[option.name].default
            choices = [each for each in (kind, *get_args(kind)) if isinstance(each, EnumMeta)]
            for flag in option.opts + option.secondary_opts:
                found[f"{name} {flag}"] = {
                    "default": None if option.required else str(default),
                    "choices": [choice.value for each in choices for choice in each],
                }
    return found


if __name__ == "__main__":
    parts = {"callables": callables(), "attributes": fitted_attributes(), "flags": flags()}
    blocks = [
        f'"{title}": {{\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in part.items())
        + "\n}"
        for title, part in parts.items()
    ]
    print("{\n" + ",\n".join(blocks) + "\n}")
