"""Converts a `Document` to and from the JSON in its briefing record. Facts and hidden items are not stored.

Unknown keys are ignored and missing ones have defaults, so a field can be added without a format change.
"""

from typing import assert_never

import msgspec
from msgspec import Struct

from morning.briefing.render.document import Code, Document, Item, Link, LocationSpan, Section, Span, Spans, Strong
from morning.core.locations import Location


class _StoredSpan(Struct, omit_defaults=True):
    kind: str
    text: str = ""
    target: str = ""
    location: Location | None = None


type _StoredSpans = list[str | _StoredSpan]


class _StoredItem(Struct, omit_defaults=True):
    spans: _StoredSpans
    details: list[_StoredSpans] = []
    quote: str = ""
    item_id: str = ""
    has_checkbox: bool = False


class _StoredSection(Struct, omit_defaults=True):
    title: str
    intro: str = ""
    items: list[_StoredItem] = []
    notes: list[_StoredItem] = []  # The first is the count of hidden items, if there were any.


class _StoredDocument(Struct):
    title: str
    intro: list[_StoredSpans] = []
    sections: list[_StoredSection] = []


def encode_document(document: Document) -> str:
    sections = [_encode_section(section) for section in document.sections if not section.is_empty]
    stored = _StoredDocument(document.title, list(map(_encode_spans, document.intro)), sections)
    return msgspec.json.encode(stored).decode()


def decode_document(encoded: str) -> Document | None:
    """Return the `Document` in `encoded`, or None if it is empty or invalid."""
    try:
        stored = msgspec.json.decode(encoded, type=_StoredDocument)
    except msgspec.DecodeError:
        return None
    return Document(stored.title, list(map(_decode_spans, stored.intro)), list(map(_decode_section, stored.sections)))


def _encode_section(section: Section) -> _StoredSection:
    notes = [Item(section.overflow), *section.notes] if section.overflow else section.notes
    items = list(map(_encode_item, section.items))
    return _StoredSection(section.title, section.intro, items, list(map(_encode_item, notes)))


def _decode_section(stored: _StoredSection) -> Section:
    items, notes = list(map(_decode_item, stored.items)), list(map(_decode_item, stored.notes))
    return Section(stored.title, items, intro=stored.intro, notes=notes)


def _encode_item(item: Item) -> _StoredItem:
    details = list(map(_encode_spans, item.details))
    return _StoredItem(_encode_spans(item.spans), details, item.quote, item.item_id, item.has_checkbox)


def _decode_item(stored: _StoredItem) -> Item:
    return Item(
        _decode_spans(stored.spans),
        details=list(map(_decode_spans, stored.details)),
        quote=stored.quote,
        item_id=stored.item_id,
        has_checkbox=stored.has_checkbox,
    )


def _encode_spans(spans: Spans) -> _StoredSpans:
    return list(map(_encode_span, spans))


def _decode_spans(stored: _StoredSpans) -> Spans:
    return tuple(map(_decode_span, stored))


def _encode_span(span: Span) -> str | _StoredSpan:
    match span:
        case str():
            return span
        case Strong(text):
            return _StoredSpan("strong", text)
        case Code(text):
            return _StoredSpan("code", text)
        case Link(text, target):
            return _StoredSpan("link", text, target)
        case LocationSpan(location):
            return _StoredSpan("location", location=location)
        case _:
            assert_never(span)


def _decode_span(stored: str | _StoredSpan) -> Span:
    if isinstance(stored, str):
        return stored
    match stored.kind:
        case "strong":
            return Strong(stored.text)
        case "code":
            return Code(stored.text)
        case "link":
            return Link(stored.text, stored.target)
        case _:
            return LocationSpan(stored.location) if stored.location else stored.text
