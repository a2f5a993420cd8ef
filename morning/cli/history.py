"""`search` and `forget`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.text import Text

from morning.cli import audience, output
from morning.cli.options import JsonOption, get_current_time, parse_day
from morning.core.config_file import load_config
from morning.core.errors import UsageError
from morning.core.text import format_count, remove_control_characters, truncate_text
lazy from morning.briefing.render.document import format_location
lazy from morning.core.time import get_day_start
lazy from morning.history.forget import ForgetPlan, execute_plan, list_remaining_copies, plan_forgetting
lazy from morning.history.indexing import update_history
lazy from morning.history.search import Excerpt, SearchFilter, SearchHit, search_history
lazy from morning.run.page import rewrite_page

app = typer.Typer(rich_markup_mode=None)

_MAX_TITLE_LENGTH = 70
_INDENT = " " * 8
_EXCERPT_LABELS = frozendict(prompt="you", files="edited", pull_request="pull request", loop="closed loop")


# A word such as `--force` or `-x` is part of the query, so `-h` cannot be an option: it would match inside `-which`.


@app.command("search", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
def search_work_history(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="WORDS", hidden=True)],
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Search only this project.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DAY", help="A date, a weekday or yesterday.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Search your sessions, commits and closed loops.

    It prints the best 20 hits that have every word, in any English form and ignoring case and accents. Quote a phrase.
    Put -- before a word that is also an option. `morning resume ID` reopens a hit's session.
    """
    if "-h" in words:
        print(context.get_help())
        return
    config, now = load_config(), get_current_time()
    since_timestamp = None if since is None else get_day_start(parse_day(since, now.date(), direction="past"))
    search_filter = SearchFilter(
        project=(project or "").strip(), since=since_timestamp, prompts_only=audience.is_claude_reading()
    )
    with output.display_progress() as report_progress:
        result = search_history(config, now, words, search_filter, report_progress)
    if result.is_approximate:
        output.print_status("No exact match. These have each word, or a word that starts with it.")
    if as_json:
        output.print_json([_describe_hit(hit, config.workspace_path) for hit in result.hits])
    elif result.hits:
        _print_hits(result.hits, config.workspace_path)
    else:
        scope = (f" in {project}" if project else "") + (f" since {since}" if since else "")
        output.print_status(f"No matches for “{' '.join(words)}”{scope}.")
    if result.has_more:
        output.print_status(f"These are the best {len(result.hits)}. Add a word, --project or --since to see others.")


def _format_hit_location(hit: SearchHit, workspace: Path) -> str:
    return f"morning resume {hit.id}" if hit.is_expired else format_location(hit.location, workspace)


def _describe_hit(hit: SearchHit, workspace: Path) -> dict[str, object]:
    return {
        "id": hit.id,
        "kind": hit.kind,
        "date": hit.occurred_on,
        "project": hit.project,
        "title": hit.title,
        "excerpt": "".join(hit.excerpts[0].parts),
        "matches": [_describe_excerpt(excerpt) for excerpt in hit.excerpts],
        "location": _format_hit_location(hit, workspace),
        "session_id": hit.session_id,
        "expired": hit.is_expired,
        "untrusted": hit.is_untrusted,
    }


def _describe_excerpt(excerpt: Excerpt) -> dict[str, object]:
    return {"kind": excerpt.kind, "text": "".join(excerpt.parts), "highlights": excerpt.parts[1::2]}


def _list_styled_spans(hit: SearchHit, workspace: Path) -> list[tuple[str, str]]:
    """Return the lines of `hit` as pairs of text and rich style."""
    title = truncate_text(hit.title, _MAX_TITLE_LENGTH) if hit.kind == "session" else ""
    heading = "  ".join(filter(None, (str(hit.occurred_on), hit.project, title)))
    spans = [(hit.id, "cyan"), (f"  {heading}\n", "bold")]
    for excerpt in hit.excerpts:
        spans.append((f"{_INDENT}{_EXCERPT_LABELS.get(excerpt.kind, excerpt.kind)}: ", "dim"))
        spans += [(part, "bold yellow" if index % 2 else "") for index, part in enumerate(excerpt.parts)]
        spans.append(("\n", ""))
    if location := _format_hit_location(hit, workspace):
        prefix = "The transcript has expired. For a new session from the history: " if hit.is_expired else ""
        spans.append((f"{_INDENT}{prefix}{location}\n", "dim"))
    return [(remove_control_characters(text), style) for text, style in spans]


def _print_hits(hits: list[SearchHit], workspace: Path) -> None:
    spans = [*(*_list_styled_spans(hit, workspace), ("\n", "")) for hit in hits][:-1]
    if sys.stdout.isatty():  # With soft wrapping, a resume command stays one line when it is copied.
        output.print_paged(Text.assemble(*spans), soft_wrap=True, end="")
    else:
        print("".join(text for text, _ in spans), end="")


@app.command("forget")
def forget_history(
    hit_id: Annotated[str | None, typer.Argument(metavar="ID", hidden=True)] = None,
    project: Annotated[str | None, typer.Option("--project", metavar="NAME", help="Only this project.")] = None,
    before: Annotated[str | None, typer.Option("--before", metavar="DAY", help="Only before this day.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Delete from the history permanently.

    ID is a search hit's id, or a session's. DAY is a date, a weekday or yesterday.

    The session's loops are deleted too, except your promises. Transcripts and past briefings are not changed.
    """
    # An unset shell variable must not widen the selection.
    if "" in (hit_id, project, before) or not (hit_id or project or before):
        raise UsageError("Give an ID, --project NAME or --before DAY.", "To keep no history, set history.days to 0.")
    config, now = load_config(), get_current_time()
    before_day = parse_day(before, now.date(), direction="past") if before else None
    with output.display_progress() as report_progress:
        update_history(config, now, report_progress)
    plan = plan_forgetting(config, now, hit_id or "", project or "", before_day)
    if not plan.documents:
        output.print_line("Nothing in the history matches.")
        return
    if not yes:
        output.print_status(f"This deletes {_describe_plan(plan)}. It cannot be undone.")
        typer.confirm("Continue?", abort=True, err=True)
    execute_plan(config, now, plan)
    rewrite_page(config, now)
    output.print_line(f"Deleted {_describe_plan(plan)}. Text may remain outside the history, in:")
    for description in list_remaining_copies(config, plan):
        output.print_line(f"- {description}")


def _describe_plan(plan: ForgetPlan) -> str:
    if len(plan.documents) == 1:
        origin = f"“{plan.documents[0].title}”"
    else:
        session_count = sum(bool(document.transcript_path) for document in plan.documents)
        counts = ((session_count, "session"), (len(plan.documents) - session_count, "other record"))
        origin = " and ".join(format_count(count, noun) for count, noun in counts if count)
    copies = f", and {format_count(plan.damaged_copy_count, 'damaged history file')}" if plan.damaged_copy_count else ""
    return f"{format_count(plan.entry_count, 'entry')} of {origin}{copies}"
