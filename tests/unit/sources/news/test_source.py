import re

import pytest
from support.parsing import get_texts
from support.web import build_feed_item


def test_malformed_feed_items_are_recovered(user, publish_feed):
    publish_feed(
        build_feed_item("Q&A at AT&T"),
        build_feed_item("Back\x08space"),
        build_feed_item("Relative", "/post"),
        build_feed_item("Script", "javascript:alert(1)"),
    )
    urls_by_title = {fact["text"]: fact.get("location", "") for fact in user.get_facts("news")}
    assert set(urls_by_title) == {"Q&A at AT&T", "Backspace", "Relative", "Script"}
    assert re.fullmatch(r"http://127.0.0.1:\d+/post", urls_by_title["Relative"])
    assert urls_by_title["Script"] == ""
    assert "Q&A at AT&T" in user.run_without_model()


@pytest.mark.parametrize("encoding", ["iso-8859-1", "utf-16", "windows-1252"])
def test_feed_is_decoded_with_declared_encoding(user, publish_feed, encoding):
    publish_feed(build_feed_item("Café news"), build_feed_item("Archive", at="2020-01-01T00:00"), encoding=encoding)
    assert get_texts(user.get_facts("news")) == ["Café news"]
