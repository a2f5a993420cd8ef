import re
from datetime import datetime

from morning.briefing.render.document import Document, Item, Link, LocationSpan, Section
from morning.briefing.render.html import Page, render_page
from morning.core.locations import FileLocation, UrlLocation

NOW = datetime(2027, 1, 5, 7).astimezone()


def test_only_web_urls_and_local_paths_become_links(tmp_path):
    rejected = ["javascript:alert(1)", " JavaScript:alert(1)//https://a.test", "data:text/html,x", "vscode://x", "a.md"]
    spans = [Link("link", target) for target in ("https://a.test/?a&b", "/notes/a #1.md", *rejected)]
    spans += [LocationSpan(FileLocation("/notes/b.md", 3)), *(LocationSpan(UrlLocation(url)) for url in rejected)]
    spans += [LocationSpan(FileLocation(str(tmp_path / name))) for name in ("Terrain.md", "Archive/javascript:x.md")]
    document = Document("Title", [], [Section("News", [Item(tuple(spans))])])
    page = render_page(Page(document=document, workspace=tmp_path, directory=tmp_path / "Archive", written_at=NOW))
    expected_targets = ["https://a.test/?a&amp;b", "file:///notes/a%20%231.md", "file:///notes/b.md"]
    expected_targets += ["../Terrain.md", "javascript%3Ax.md"]
    assert re.findall(r'href="([^"]*)"', page) == expected_targets
