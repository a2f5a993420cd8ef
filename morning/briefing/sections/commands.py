"""One section for each of the user's commands, or any other source of `OutputLine` facts."""

from collections import defaultdict

from morning.briefing.context import BriefingContext
from morning.briefing.document import DisplayPriority, Item, Section, shorten_text
from morning.briefing.output_ranking import rank_output_lines
from morning.core.facts import OutputLine

_MAX_LINES = 5


def build_command_sections(context: BriefingContext, cited_keys: set[str]) -> list[Section]:
    """Return the sections. One that exceeds `_MAX_LINES` is ranked, and no line in `cited_keys` is cut."""
    lines_by_title = defaultdict[str, list[OutputLine]](list)
    for line in context.get_snapshots(OutputLine):
        lines_by_title[shorten_text(line.section_title, 40)].append(line)
    sections = []
    for title, lines in lines_by_title.items():
        if len(lines) > _MAX_LINES:
            lines = sorted(rank_output_lines(context, lines), key=lambda line: line.key not in cited_keys)
        items = [_build_line_item(line, is_cited=line.key in cited_keys) for line in lines]
        sections.append(Section(title, items, max(_MAX_LINES, len(cited_keys & {line.key for line in lines}))))
    return sections


def _build_line_item(line: OutputLine, *, is_cited: bool) -> Item:
    priority = DisplayPriority.REQUIRED if is_cited else DisplayPriority.NORMAL
    return Item((shorten_text(line.text, 300),), priority, [line])
