"""A `lazy import` fails only on first use, so each one is resolved here."""

import ast
from pathlib import Path

import pytest

import morning

PACKAGE_DIRECTORY = Path(morning.__file__).parent


def list_lazy_imports():
    """Return a parameter of (statement, importing package) for each lazy import in the package."""
    return [
        pytest.param(
            node,
            ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).parent.parts),
            id=f"{path.relative_to(PACKAGE_DIRECTORY)}:{node.lineno}",
        )
        for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom) and node.is_lazy
    ]


LAZY_IMPORTS = list_lazy_imports()


def test_lazy_imports_are_discovered():
    assert LAZY_IMPORTS


@pytest.mark.parametrize("statement, package", LAZY_IMPORTS)
def test_lazy_import_resolves(statement, package):
    exec(ast.unparse(statement).removeprefix("lazy "), {"__package__": package})
