from morning.briefing.render.document import Code, Document, Item, Link, Section
from morning.briefing.render.stored_document import decode_document, encode_document


def test_stored_document_ignores_unknown_fields():
    item = Item(("a", Code("b"), Link("c", "/d")), details=[("e",)], quote="f", item_id="abc123", has_checkbox=True)
    document = Document("Title", [("Intro",)], [Section("Focus", [item])])
    assert decode_document(encode_document(document).replace('{"', '{"added":1,"')) == document
    assert decode_document("") is None
