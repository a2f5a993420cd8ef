"""Renders `loops` in a terminal, grouped by project."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from morning.briefing.render.document import Link, LocationSpan
from morning.cli.terminal_layout import TerminalPage
from morning.core.facts import OpenItemFact
from morning.items.pull_requests import get_item_url


class LoopEntry(NamedTuple):
    fact: OpenItemFact
    age_days: int
    description: str


def display_loops(entries: Sequence[LoopEntry], workspace: Path) -> None:
    """Print `entries` under their projects. Each project is placed by its first entry, which is the most urgent."""
    entries_by_project: dict[str, list[LoopEntry]] = {}
    for entry in entries:
        entries_by_project.setdefault(entry.fact.project.id, []).append(entry)
    page = TerminalPage(workspace)
    for group in entries_by_project.values():
        page.add_heading(f"{group[0].fact.project.name or 'No project'} ({len(group)})")
        for fact, age_days, description in group:
            prefix, url = f"{fact.id} {age_days:>3}d  ", get_item_url(fact)
            before, link_text, after = description.partition(url) if url else (description, "", "")
            page.add_paragraph((before, Link(link_text, url), after), prefix=prefix, prefix_style="cyan")
            if fact.location:
                page.add_paragraph((LocationSpan(fact.location),), prefix=" " * len(prefix), style="dim")
    page.print_lines()
