"""Checks that the documentation matches the implementation."""

import re
import tomllib
from operator import attrgetter

import msgspec
import pytest
from support.command_reference import build_command_reference
from support.docs import DOCS_DIRECTORY, PROJECT_ROOT, extract_code_blocks, read_document

from morning.core.config import CommandConfig, Config
from morning.core.config_file import list_config_keys, parse_config

README_PATH = PROJECT_ROOT / "README.md"
DOCUMENT_PATHS = [README_PATH, *sorted(DOCS_DIRECTORY.glob("*.md"))]


def test_command_reference_matches_help_output():
    assert read_document("commands.md") == build_command_reference(), (
        "docs/commands.md is out of date. Run `make docs`."
    )


def test_config_reference_lists_every_key_with_its_default():
    section = read_document("reference.md").partition("\n## Configuration\n")[2].partition("\n#")[0]
    documented_defaults = dict(re.findall(r"(?m)^\| `([a-z_.]+)` \| (.*?) \|", section))
    all_keys = set(list_config_keys())
    table_keys = {key for key in all_keys if any(other_key.startswith(f"{key}.") for other_key in all_keys)}
    assert set(documented_defaults) == all_keys - table_keys

    default_config = msgspec.structs.replace(Config(), commands=CommandConfig("name", ("run",)))
    for key, default_cell in documented_defaults.items():
        if not default_cell.startswith("`"):
            continue  # The cell is a description, not a TOML literal.
        documented_value = tomllib.loads(f"value = {default_cell.strip('`')}")["value"]
        if isinstance(documented_value, list):
            documented_value = tuple(documented_value)
        assert attrgetter(key)(default_config) == documented_value, key


@pytest.mark.parametrize("document_path", DOCUMENT_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve_and_readme_links_to_document(document_path):
    links = re.findall(r"\]\((?!http)([^)#]+)(?:#([^)]+))?\)", document_path.read_text())
    for target, anchor in links:
        target_path = document_path.parent / target
        assert target_path.exists(), target
        if anchor:
            expected_heading = f"# {anchor.replace('-', ' ')}\n"
            assert expected_heading in target_path.read_text().lower(), anchor
    if document_path != README_PATH:
        assert f"docs/{document_path.name}" in README_PATH.read_text()


def test_example_configs_are_valid():
    code_blocks = extract_code_blocks("sources.md", "toml") + extract_code_blocks("reference.md", "toml")
    assert len(code_blocks) == 4
    for config in map(parse_config, code_blocks):
        assert config.calendar.sources or config.commands or config.deliver
