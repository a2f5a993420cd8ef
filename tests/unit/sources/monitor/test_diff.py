import pytest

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


def test_changed_link_text_is_a_change():
    [change] = diff_page_lines("docs", ["Read more in [Hooks](/old)"], ["Read more in [Skills](/new)"])
    assert change.text == "Changed: Read more in Skills (was: Hooks)"
