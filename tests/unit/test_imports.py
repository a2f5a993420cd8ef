"""Import errors that depend on the path through the program: an unresolvable `lazy import`, and an eager cycle."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import morning

PACKAGE_DIRECTORY = Path(morning.__file__).parent


def parse_imports(package_directory):
    """Return (package, top-level import statements) by module name. Ruff forbids imports at any other level."""
    imports = {}
    for path in sorted(package_directory.rglob("*.py")):
        package = ".".join(path.parent.relative_to(package_directory.parent).parts)
        statements = [
            node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        imports[package if path.stem == "__init__" else f"{package}.{path.stem}"] = package, statements
    return imports


def list_unresolvable_lazy_imports(imports):
    failures = []
    for module, (package, statements) in imports.items():
        for statement in (statement for statement in statements if statement.is_lazy):
            try:
                exec(ast.unparse(statement).removeprefix("lazy "), {"__package__": package})
            except ImportError as error:
                failures.append(f"{module}:{statement.lineno}: {error}")
    return failures


def list_imported_names(statement, package):
    """Return the dotted names in `statement`, of which any can be a module."""
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    parent = resolve_name("." * statement.level + (statement.module or ""), package)
    return [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]


def find_eager_cycle(imports):
    """Return the modules of one cycle of eager imports, or an empty set if there is none."""
    graph = {
        module: {*list_imported_names(statement, package) for statement in statements if not statement.is_lazy}
        for module, (package, statements) in imports.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return set(error.args[1])
    return set()


@pytest.fixture(scope="module")
def package_imports():
    imports = parse_imports(PACKAGE_DIRECTORY)
    assert any(statement.is_lazy for _, statements in imports.values() for statement in statements)
    return imports


def parse_sample_package(directory, **sources_by_module):
    (directory / "sample").mkdir()
    for module, source in sources_by_module.items():
        (directory / f"sample/{module}.py").write_text(source)
    return parse_imports(directory / "sample")


def test_every_lazy_import_resolves(package_imports, tmp_path):
    assert list_unresolvable_lazy_imports(package_imports) == []
    control = parse_sample_package(tmp_path, a="lazy from json import loads\nlazy from json import missing")
    assert [failure.partition(": ")[0] for failure in list_unresolvable_lazy_imports(control)] == ["sample.a:2"]


def test_package_has_no_eager_import_cycle(package_imports):
    assert find_eager_cycle(package_imports) == set()


@pytest.mark.parametrize("statement", ["import sample.a", "from sample import a", "from .a import name"])
@pytest.mark.parametrize(("prefix", "expected"), [("", {"sample.a", "sample.b"}), ("lazy ", set())])
def test_cycle_is_found_only_if_every_import_is_eager(tmp_path, statement, prefix, expected):
    imports = parse_sample_package(tmp_path, a="from sample.b import name", b=prefix + statement)
    assert find_eager_cycle(imports) == expected
