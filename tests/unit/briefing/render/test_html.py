import re
from datetime import date

from morning.briefing.render.document import Document, Item, Link, LocationSpan, Section
from morning.briefing.render.html import render_page
from morning.core.locations import FileLocation, UrlLocation

TODAY = date(2027, 1, 5)


def test_only_web_urls_and_local_paths_become_links(tmp_path):
    rejected = ["javascript:alert(1)", " JavaScript:alert(1)//https://a.test", "data:text/html,x", "vscode://x", "a.md"]
    spans = [Link("link", target) for target in ("https://a.test/?a&b", "/notes/a #1.md", *rejected)]
    spans += [LocationSpan(FileLocation("/notes/b.md", 3)), *(LocationSpan(UrlLocation(url)) for url in rejected)]
    page = render_page(Document("Title", [], [Section("News", [Item(tuple(spans))])]), tmp_path, TODAY, "")
    expected_targets = ["https://a.test/?a&amp;b", "file:///notes/a%20%231.md", "file:///notes/b.md"]
    assert re.findall(r'href="([^"]*)"', page) == expected_targets
