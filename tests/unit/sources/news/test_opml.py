import pytest

from morning.sources.news.opml import OpmlFeeds, read_opml

FIRST_URL = "http://a.test/rss"


@pytest.mark.parametrize(
    ("outline", "expected_urls", "expected_reasons"),
    [
        ('<outline text="Category"><outline XMLURL="feed://b.test/"/></outline>', ["http://b.test/"], []),
        ('<outline xmlUrl="feed:https://b.test/?a=1&amp;b=2"/>', ["https://b.test/?a=1&b=2"], []),
        ('<outline text="Café"/>', [], ["Café: it has no feed URL (xmlUrl)"]),
        (f'<outline text="Copy" xmlUrl="{FIRST_URL}"/>', [], ["Copy (a.test/rss): it is listed twice"]),
        ('<outline xmlUrl="ftp://sam:pw@b.test/rss"/>', [], ["b.test/rss: only http and https addresses are fetched"]),
    ],
)
def test_outline_is_a_feed_or_has_a_skip_reason(tmp_path, outline, expected_urls, expected_reasons):
    path = tmp_path / "feeds.opml"
    path.write_text(f'<opml><body><outline xmlUrl="{FIRST_URL}"/>{outline}</body></opml>')
    assert read_opml(path) == OpmlFeeds([FIRST_URL, *expected_urls], expected_reasons)
