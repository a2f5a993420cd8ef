import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.web import build_feed_item, build_json_feed, build_rss

from morning.sources.news.entries import convert_html_to_text
from morning.sources.news.parser import drop_old_entries, parse_feed

CUTOFF_TIMESTAMP = 1798848000  # 2027-01-02T00:00Z


def build_atom_feed(element, text):
    entry = f"<entry><title>A</title><{element}>{html.escape(text)}</{element}></entry>"
    return f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'.encode()


def parse_body_text(data):
    return convert_html_to_text(parse_feed(data, "http://x.test/").entries[0].body)


@pytest.mark.parametrize(
    "text", ["Use Vec<String> in Rust", "Map<K, V> & Option<u8>", "If a<b then stop", "The <script> tag blocks"]
)
def test_plain_text_body_is_kept_whole_in_each_format(text):
    assert parse_body_text(build_rss(build_feed_item("A", body=html.escape(text)))) == text
    assert parse_body_text(build_rss(build_feed_item("A", body=f"<![CDATA[{text}]]>"))) == text
    assert parse_body_text(build_atom_feed("summary", text)) == text
    assert parse_body_text(build_atom_feed("content", text)) == text
    assert parse_body_text(build_json_feed({"content_text": text})) == text


@pytest.mark.parametrize(
    "markup, expected",
    [
        ("<p>Use <b>Vec</b>&lt;T&gt; or Vec<String></p>", "Use Vec<T> or Vec<String>"),
        ("One<br>two", "One two"),
        ('See <img src="a.png"> this', "See this"),
        ("It&#8217;s here", "It’s here"),
    ],
)
def test_html_body_is_converted_to_text(markup, expected):
    assert parse_body_text(build_rss(build_feed_item("A", body=html.escape(markup)))) == expected
    assert parse_body_text(build_json_feed({"content_html": markup})) == expected


DATE_ELEMENT_STRATEGY = st.sampled_from(
    [
        "",
        "<pubDate>Mon, 04 Jan 2027 10:00:00 GMT</pubDate>",
        "<pubDate>Mon, 06 Jan 2020 10:00:00 +0100</pubDate>",
        "<pubDate>Mon, 04 Jan 27 10:00:00 EST</pubDate>",
        "<pubDate><![CDATA[Mon, 04 Jan 2027 10:00:00 GMT]]></pubDate>",
        "<pubDate>soon</pubDate>",
        "<pubdate>Mon, 04 Jan 2027 10:00:00 GMT</pubdate>",
        "<updated>2020-01-01T00:00:00Z</updated>",
        "<published>2027-01-01T23:00:00-11:00</published>",
        "<dc:date>2027-01-04</dc:date>",
        "<!-- <pubDate>Mon, 06 Jan 2020 10:00:00 GMT</pubDate></item> -->",
        "<description><![CDATA[</item><item><updated>2020-01-01</updated>]]></description>",
    ]
)


@given(st.lists(st.lists(DATE_ELEMENT_STRATEGY, max_size=3), max_size=6), st.sampled_from(["and", "&"]))
def test_parsing_with_oldest_time_equals_filtering_full_parse(elements_per_item, conjunction):
    items = [
        f"<item><title>A {conjunction} {number}</title>{''.join(elements)}</item>"
        for number, elements in enumerate(elements_per_item)
    ]
    feed_xml = build_rss(*items).replace(b"<rss ", b'<rss xmlns:dc="http://purl.org/dc/elements/1.1/" ')
    all_entries = parse_feed(feed_xml, "http://x.test/").entries
    expected = [entry for entry in all_entries if entry.published_at is None or entry.published_at >= CUTOFF_TIMESTAMP]
    assert parse_feed(feed_xml, "http://x.test/", oldest_time=CUTOFF_TIMESTAMP).entries == expected


def test_old_entries_are_removed_before_parsing():
    feed_xml = build_rss(build_feed_item("Old", at="2020-01-01T00:00"), build_feed_item("New"))
    assert drop_old_entries(feed_xml, CUTOFF_TIMESTAMP) == build_rss(build_feed_item("New"))


def test_entry_limit_keeps_newest_entries_regardless_of_feed_order():
    dated_items = [build_feed_item(f"At {hour}", at=f"2027-01-04T0{hour}:00") for hour in (3, 9, 1, 7, 5)]
    feed_xml = build_rss(*dated_items, build_feed_item("Undated", at=None))
    entries = parse_feed(feed_xml, "http://x.test/", max_entries=2).entries
    assert [entry.title for entry in entries] == ["At 9", "At 7", "Undated"]
