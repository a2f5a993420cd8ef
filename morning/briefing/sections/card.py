"""A card as labelled rows, for the terminal and the page."""

from morning.briefing.render.document import Code, Link, Spans, build_spans, join_spans, shorten_text
from morning.core.paths import abbreviate_home
from morning.core.text import capitalize_first
from morning.workstreams.card import Card

_MAX_EXCHANGE_LENGTH = 400
_MAX_FILE_COUNT = 10

type CardRows = dict[str, list[Spans]]  # The lines of each row, by its label.


def build_card_rows(card: Card) -> CardRows:
    def format_texts(*texts: str, max_length: int = 200) -> list[Spans]:
        return [(shorten_text(text, max_length),) for text in texts if text]

    def format_files(names: list[str]) -> list[Spans]:
        more = f"and {len(names) - _MAX_FILE_COUNT} more" if len(names) > _MAX_FILE_COUNT else ""
        return [join_spans(", ", [*((Code(name),) for name in names[:_MAX_FILE_COUNT]), (more,) if more else ()])]

    place = [card.project, card.branch and Code(card.branch), card.directory and abbreviate_home(card.directory)]
    rows: CardRows = {
        "Next step": format_texts(card.next_step),
        "Where": [join_spans(", ", ((span,) for span in place if span))],
        "State": format_texts(capitalize_first(", ".join([card.status.replace("_", " "), *card.state]))),
        "Pull request": [(Link(card.pull_request, card.pull_request),)] if card.pull_request else [],
        "Plan": format_texts(card.plan),
        "Goal": format_texts(card.goal),
        "You asked": format_texts(card.last_prompt, max_length=_MAX_EXCHANGE_LENGTH),
        "It answered": format_texts(card.last_answer, max_length=_MAX_EXCHANGE_LENGTH),
        "Last edits": format_files(card.edited_files),
        "Last test": format_texts(card.last_test),
        "Uncommitted": format_files(card.uncommitted_files),
        "Commits": format_texts(*card.commits, max_length=100),
        "Since then": format_texts(capitalize_first(", ".join(card.changes_since))),
        "Loops": [
            build_spans(t"{shorten_text(text)} ({Code(loop_id)})")
            for loop_id, text in zip(card.loops, card.loop_texts, strict=True)
        ],
    }
    return {label: lines for label, lines in rows.items() if any(lines)}
