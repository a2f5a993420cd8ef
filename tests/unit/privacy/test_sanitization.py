"""Table tests for `sanitize_record`, on a Struct that the product does not define."""

import pytest
from msgspec import Struct
from support.user import SECRET

from morning.core.facts import Title
from morning.core.text import Identifier
from morning.privacy.redaction import REDACTED
from morning.privacy.sanitization import sanitize_record


class ChildRecord(Struct, frozen=True):
    text: str = ""
    children: tuple[ChildRecord, ...] = ()


class NewRecord(Struct, frozen=True):
    text: str = ""
    optional_text: str | None = None
    title: Title = ""
    text_list: list[str] = []
    text_tuple: tuple[str, ...] = ()
    text_set: frozenset[str] = frozenset()
    mapping: dict[str, str] = {}
    child: ChildRecord | None = None
    children_by_name: dict[str, list[ChildRecord]] = {}
    key: Identifier = ""
    count: int = 0


RECORD_BUILDERS = {
    "string": lambda text: NewRecord(text=text),
    "optional-string": lambda text: NewRecord(optional_text=text),
    "length-limited-string": lambda text: NewRecord(title=text),
    "list": lambda text: NewRecord(text_list=["plain", text]),
    "tuple": lambda text: NewRecord(text_tuple=("plain", text)),
    "set": lambda text: NewRecord(text_set=frozenset({text})),
    "dict-key": lambda text: NewRecord(mapping={text: "plain"}),
    "dict-value": lambda text: NewRecord(mapping={"plain": text}),
    "nested-struct": lambda text: NewRecord(child=ChildRecord(text)),
    "doubly-nested-struct": lambda text: NewRecord(child=ChildRecord(children=(ChildRecord(text),))),
    "struct-in-containers": lambda text: NewRecord(children_by_name={"plain": [ChildRecord(text)]}),
}


@pytest.mark.parametrize("build_record", RECORD_BUILDERS.values(), ids=RECORD_BUILDERS)
def test_string_field_is_redacted_by_default(build_record):
    assert sanitize_record(build_record(f"use {SECRET} here")) == build_record(f"use {REDACTED} here")


def test_identifier_and_non_string_fields_are_unchanged():
    record = NewRecord(key=SECRET, count=3)
    assert sanitize_record(record) == record
