from hypothesis import given
from markdown_it import MarkdownIt
from support.strategies import MARKUP_FRAGMENTS, build_text_strategy

from morning.briefing.render.markdown import escape_markdown, format_code_span, format_link
from morning.privacy.sanitization import sanitize_prose


def parse_token_types(markdown):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    leaf_tokens = [leaf for token in tokens for leaf in token.children or [token]]
    return [token.type for token in leaf_tokens if token.type not in ("text", "inline")]


@given(build_text_strategy(*MARKUP_FRAGMENTS))
def test_escaped_text_adds_no_markdown_structure(text):
    text = sanitize_prose(text)
    for template in ("- {} x", "## {} x", "{} x", "- [ ] x {}", "- **x{}x**: x"):
        assert parse_token_types(template.format(escape_markdown(text))) == parse_token_types(template.format("x"))
    assert parse_token_types(format_link(f"x{text}", f"https://a.test/{text}")) == parse_token_types("[x](y)")
    assert parse_token_types(f"x {format_code_span(f'x{text}')}") == parse_token_types("x `x`")
