import pytest
from support.builders import build_context, build_fact, build_item

from morning.briefing.sections.commands import rank_output_lines
from morning.core.facts import OutputLine, Task


@pytest.mark.parametrize(
    ("higher_text", "lower_text"),
    [
        ("Fix blocks the release", "Renew the domain, due tomorrow"),
        ("Renew the domain, due tomorrow", "Ledger export columns"),
        ("Ledger export columns", "Tidy the module"),
        ("Tidy the module", "Fix a typo"),
        ("Ledger export columns", "Non-blocking cleanup"),
        ("Renew the domain, due 2027-01-07", "Renew the domain, due 2027-01-08"),
        ("Renew the domain, due 2027-01-02", "Renew the domain 2027-01-02"),
    ],
)
def test_output_line_ranks_by_urgent_word_then_due_date_then_open_item(higher_text, lower_text):
    context = build_context(open_items=[build_item(build_fact(Task, "Finish the ledger export"))])
    lines = [build_fact(OutputLine, text, section_title="Tickets") for text in (lower_text, higher_text)]
    assert [line.text for line in rank_output_lines(context, lines)] == [higher_text, lower_text]
