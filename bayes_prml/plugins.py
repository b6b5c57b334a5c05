"""Finds the file of a package that has a given name, so that adding a variant changes no other file."""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def module_named(package: str, name: str, complaint: str) -> ModuleType:
    """Import a module of `package`. The name may come from a model file, so nothing else can be reached by it."""
    known = sorted(module.name for module in iter_modules(import_module(package).__path__))
    if name not in known:
        raise ValueError(f"{complaint} named {name!r}; it knows {', '.join(map(repr, known))}.")
    return import_module(f"{package}.{name}")
