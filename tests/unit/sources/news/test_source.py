import re

import pytest
from support.parsing import get_texts
from support.web import build_feed_item, build_json_feed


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


NEXT_DAY = "2027-01-06T07:00"


def test_json_feed_is_discovered_and_read(user, web):
    feed = build_json_feed(
        {"id": 1, "title": "Recent", "url": "/post", "date_published": "2027-01-04T10:00:00-08:00"},
        {"id": "https://x.test/2", "title": None, "content_html": "<p>Untitled note</p>"},
        {"id": "3", "title": "Archive", "date_published": "2020-01-04T10:00:00Z"},
        "not an object",
    )
    web.add_route("/items", b"\xef\xbb\xbf" + feed)
    site_url = web.add_route("/", '<link rel="alternate" type="application/feed+json" href="/items">')
    assert "Added JSON Blog" in user.run_cli("feeds", "add", site_url).stdout
    urls_by_title = {fact["text"]: fact["location"] for fact in user.get_facts("news")}
    assert urls_by_title == {"Recent": f"{web.url}/post", "Untitled note": "https://x.test/2"}


def test_entry_with_unparseable_old_date_is_not_news(user, publish_feed):
    def build_items(*dates):
        return [f"<item><title>Dated {date}</title><pubDate>{date}</pubDate></item>" for date in dates]

    first_items = build_items("Sommer 2019", "1 janvier 2027", "March 3rd, 2026", "January 4th, 2027 at 9am")
    publish_feed(*first_items)
    user.run_without_model()
    assert re.findall(r"Dated [^(]+", user.run_cli("show").stdout) == ["Dated January 4th, 2027 at 9am "]
    publish_feed(*build_items("5 janvier 2027", "2018年3月5日"), *first_items)
    assert re.findall(r"Dated [^(]+", user.run_without_model(now=NEXT_DAY)) == ["Dated 5 janvier 2027 "]
