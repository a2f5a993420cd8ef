"""Reads the project's documentation."""

import re
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]


DOCS_DIRECTORY = PROJECT_ROOT / "docs"


def read_document(filename):
    return (DOCS_DIRECTORY / filename).read_text()


def extract_code_blocks(filename, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", read_document(filename))
