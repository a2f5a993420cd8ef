import html
from contextlib import suppress

import pytest
from hypothesis import given
from support.strategies import MARKUP_FRAGMENTS, build_text_strategy

from morning.core.errors import MorningError
from morning.sources.monitor import diff
from morning.sources.monitor.diff import diff_page_lines


@pytest.mark.parametrize(
    "template",
    [
        "[Hooks]({}) run first",
        "| [`--a`]({}) | One thing |",
        'See [the `[x]` key]({}_(a) "Title")',
        '<Card title="Hooks" href="{}">',
        "[hooks]: {}",
        "{{/* {} */}}",
    ],
)
def test_changed_link_target_is_not_a_change(template):
    assert diff_page_lines("docs", [template.format("/en/old")], [template.format("/en/new")]) == []
    assert diff_page_lines("docs", [template.format("/en/old")], [template.format("/en/new"), "A new line"]) != []


def test_changed_link_text_is_a_change():
    [change] = diff_page_lines("docs", ["Read more in [Hooks](/old)"], ["Read more in [Skills](/new)"])
    assert change.text == "Changed: Read more in Skills (was: Hooks)"


@given(
    build_text_strategy("\n## 1.2.3\n", "\n- ", "\n| a |", *MARKUP_FRAGMENTS), build_text_strategy(*MARKUP_FRAGMENTS)
)
def test_arbitrary_changelog_parses_and_page_diff_is_empty_only_for_equal_lines(text, other_text):
    assert diff.parse_changelog(f"{text}\n## 9.9.9\n- Last")[-1] == diff.Change("9.9.9", "Last")
    with suppress(MorningError):
        lines = diff.parse_page_lines(text, [])
        assert diff.diff_page_lines("page", lines, lines) == []
        other_lines = diff.parse_page_lines(other_text, [])
        has_changes = bool(diff.diff_page_lines("page", lines, other_lines))
        assert has_changes == (set(lines) != set(other_lines))


@pytest.mark.parametrize(
    "body",
    [
        "<p>• Added <code>--x</code></p><p>• Fixed it</p>",
        "<h2>Changes</h2><ul><li>Added <code>--x</code></li><li>Fixed it</li></ul>",
        "- Added <code>--x</code><br>- Fixed it",
    ],
)
def test_release_entry_has_one_change_for_each_bullet(body):
    entry = f'<entry><title>Claude Code v2.1.2</title><content type="html">{html.escape(body)}</content></entry>'
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>'.encode()
    expected = [diff.Change("2.1.2", "Added `--x`"), diff.Change("2.1.2", "Fixed it")]
    assert diff.parse_release_feed(feed, "http://x.test/", "") == expected
