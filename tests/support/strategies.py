"""Hypothesis strategies, and the fragments of syntax from which they build text."""

from hypothesis import strategies as st


def build_text_strategy(*fragments):
    """Return a strategy that mixes random text with `fragments`, since random text rarely contains parser syntax."""
    return st.lists(st.sampled_from(fragments) | st.text(max_size=4), max_size=30).map("".join)


DATE_FRAGMENTS = (
    "due ",
    "by ",
    "sent ",
    "Jan ",
    "Feb",
    "29",
    "31",
    "0",
    "2027",
    "9999",
    "-",
    "/",
    ".",
    " ",
    "Friday",
    "📅",
)
MARKUP_FRAGMENTS = (
    *"*_`#[]()<>!|~\\&=$+-\n ",
    "**",
    "1. ",
    "    ",
    "---",
    "```",
    "<!--",
    "<b>",
    "&lt;",
    "[x] ",
    "http://a.test",
)
