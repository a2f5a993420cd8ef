"""One statement of a stand-up, and the preparation of its text for other readers."""

import re
from dataclasses import dataclass

from morning.briefing.render.document import shorten_name
from morning.core.facts import Fact
from morning.privacy.local_paths import remove_local_paths

MAX_TEXT_LENGTH = 100
_BOLD_TEXT = re.compile(r"\*\*(\w[^*]*)(?<=\S)\*\*")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")


@dataclass(frozen=True)
class Entry:
    """The fields are keys of `standup --json`."""

    project: str
    text: str
    branch: str = ""
    pull_request: str = ""  # Such as "acme/api#57".


def format_shareable_text(text: str, fact: Fact, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return `text`, which is from `fact`, shortened and without local paths, session ids or markup."""
    text = remove_local_paths(text, (fact.project.directory, fact.project.main_checkout))
    return shorten_name(_UUID.sub("…", _BOLD_TEXT.sub(r"\1", text)), max_length)
