"""The rules on the package's shape that import-linter cannot state."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "bayes_prml"
OF_NAMED_TUPLES = {"_replace", "_asdict", "_fields"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def foreign_private_names(source):
    """Return the private names that a module imports, or reads from another object without defining them itself."""
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    inner = [node for node in attributes if ast.unparse(node.value) in ("self", "cls", "super()")]
    own |= {node.attr for node in inner if isinstance(node.ctx, ast.Store)}
    used = {node.attr for node in attributes if node not in inner} - own - OF_NAMED_TUPLES
    imports = [
        node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("bayes_prml")
    ]
    imported = {alias.name for node in imports for alias in node.names}
    return set(filter(is_private, used | imported))


def test_the_rule_finds_a_foreign_private_name():
    source = "from bayes_prml.a import _b\ndef _own(x): return x._theirs, x._own, self._inherited"
    assert foreign_private_names(source) == {"_b", "_theirs"}


def test_no_module_uses_anothers_private_names():
    found = {path: foreign_private_names(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}
    assert {str(path.relative_to(PACKAGE)): names for path, names in found.items() if names} == {}


def test_the_tests_mirror_the_package():
    folders = {path.parent.relative_to(ROOT / "tests") for path in (ROOT / "tests").rglob("test_*.py")}
    assert {str(folder) for folder in folders if not (PACKAGE / folder).is_dir()} == {"project"}
