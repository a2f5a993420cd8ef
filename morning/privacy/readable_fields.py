"""The allowlist of what Claude may read in a session, where it has tools. Any other field is withheld."""

import re

from msgspec import Struct, structs

from morning.core.facts import (
    BaseOpenItem,
    Branch,
    BranchSession,
    CalendarSummary,
    ClaudeCodeChange,
    Commit,
    Draft,
    Fact,
    ForgeItem,
    ForgeRemainder,
    GitItem,
    Meeting,
    MergedPullRequest,
    NoteItem,
    OutputLine,
    Plan,
    ProjectStatus,
    ReportEntry,
    RepositoryState,
    SessionActivity,
    SessionItem,
    SessionReport,
    Signal,
    Story,
    SuspendedWork,
    Ticket,
    UncommittedChanges,
    UnpushedBranch,
    WorkstreamFact,
)
from morning.core.locations import FileLocation
from morning.core.session_digest import TestRun
from morning.core.text import truncate_text

SESSION_FALLBACK_TITLE = "a session"
_MAX_TITLE_LENGTH = 80
_LABELS_BY_RULE = frozendict(test="Fix the failing test", plan="Approve or change a plan")
_URL_OR_COMMAND = re.compile(
    r"""://|\bwww\.|\b[\w-]+\.(?:com|net|org|io|dev|app|sh|ai|co|xyz|test|example)\b
      | [`|$<>\\]|&&|(?<!\S)(?:[.~]{0,2}/\w|--?[a-z])
      | \b(?:curl|wget|sudo|bash|zsh|sh|eval|chmod|ssh|npx|rm|python3?\ \S+\.py|(?:pip|npm|brew|apt|make)\ install)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)


# These hold numbers, dates, flags, paths, git's names, or text that code wrote.
_READABLE_FIELDS = frozenset({
    "key", "text_key", "source", "scope", "project", "location", "occurred_at", "modified_at", "recorded_at",
    "requested_at", "priority", "due_on", "scheduled_on", "starts_on", "created_on", "updated_on", "daily_note_date",
    "is_untrusted", "is_checked", "is_commitment", "is_reminder", "is_decision", "is_throwaway",
    "is_blocking", "is_active", "is_all_day", "is_busy", "starts_at", "ends_at", "free_block",
    "past_week", "next_week", "branch", "commit_count", "prompt_count", "edited_file_count", "ending", "file_names",
    "reference", "url", "status", "category", "rule", "pull_request", "is_branch_merged", "section_title",
    "is_finished", "is_merge", "is_default", "is_pushed", "worktree", "created_at", "merged_at", "pull_request_number",
    "unpushed_count", "last_commit_at", "active_at", "prompted_at", "ended_at", "has_custom_title", "has_pending_call",
    "has_last_turn_committed", "completed_turn_started_at", "live_state", "done_count", "total_count", "is_handoff",
    "has_moved_on", "passing_commit_at", "merged_branch", "worktrees", "branch_names", "original_directory",
    "subject_key", "contains_local_branch",
})  # fmt: skip


def reduce_fact[T: Fact](fact: T) -> T:
    """Return `fact` with only `_READABLE_FIELDS` and the text that `_select_readable_text` allows."""
    readable = _select_readable_text(fact)
    if isinstance(fact, SessionItem):
        readable["session_title"] = format_safe_title(fact.session_title, SESSION_FALLBACK_TITLE)
        readable["completion_quote"] = "in a later session" if fact.completion_quote else ""
    return _copy_readable_fields(fact, readable)


def _copy_readable_fields[T: Struct](record: T, readable: dict[str, object]) -> T:
    """Return `record` with the values in `readable`. A field that is not allowed gets its default, or is emptied."""
    values = {}
    for field in structs.fields(record):
        if field.name in _READABLE_FIELDS:
            values[field.name] = getattr(record, field.name)
        elif field.required:
            values[field.name] = type(getattr(record, field.name))()
    return type(record)(**values | readable)


def _select_readable_text(fact: Fact) -> dict[str, object]:  # noqa: C901 - one case for each kind
    """Return the text fields of `fact` that the user or code wrote, and safe titles for those that a model wrote."""
    match fact:
        case ForgeItem():  # Only its title can be third-party text.
            title = "" if fact.is_untrusted else format_safe_title(fact.title, "")
            return {"text": fact.text, "detail": fact.detail, "title": title, "is_untrusted": False}
        case Ticket():
            text = (
                f"Ticket {fact.ticket_key}" if fact.ticket_key else f"A ticket from your {fact.section_title} command"
            )
            return {"text": text, "ticket_key": fact.ticket_key, "url": "", "location": None, "is_untrusted": False}
        case CalendarSummary() | ForgeRemainder():
            return {"text": fact.text}
        case Plan():
            return {"location": None if isinstance(fact.location, FileLocation) else fact.location}
        case _ if fact.is_untrusted:
            return {"text": _describe_untrusted_fact(fact), "location": None}
        case BranchSession():
            return {
                "commit_subjects": fact.commit_subjects,
                "text": format_safe_title(fact.text, ""),
                "goal": format_safe_title(fact.goal, ""),
            } | {
                "last_test": fact.last_test
                and TestRun("", [], timestamp=fact.last_test.timestamp, has_passed=fact.last_test.has_passed)
            }
        case RepositoryState():
            return {"text": fact.text}
        case Branch():
            return {"text": fact.text, "last_commit_subject": fact.last_commit_subject}
        case WorkstreamFact():
            return {
                "text": format_safe_title(fact.text, f"Work in {fact.project.name}"),
                "blocking_step": fact.blocking_step,
            }
        case SessionActivity():
            return {"text": format_safe_title(fact.text, SESSION_FALLBACK_TITLE)}
        case MergedPullRequest():
            return {"text": format_safe_title(fact.text, f"Merged {fact.reference}")}
        case BaseOpenItem():
            return _select_readable_item_text(fact)
        case Signal():
            return {"text": fact.text, "suggestion": fact.suggestion}
        case Commit() | SessionReport() | ReportEntry() | UncommittedChanges() | ProjectStatus() | Draft():
            return {"text": fact.text}
        case _:
            return {"text": _describe_untrusted_fact(fact), "location": None}


def _select_readable_item_text(fact: SessionItem | NoteItem | GitItem) -> dict[str, object]:
    if isinstance(fact, SessionItem):
        label = _LABELS_BY_RULE.get(fact.rule) or (
            "An open question" if fact.category == "decision" else "An item left open"
        )
        fallback = f"{label} in {fact.project.name}"
        return {"text": fallback if fact.has_tool_text else format_safe_title(fact.text, fallback)}
    if isinstance(fact, SuspendedWork):
        return {"text": fact.text, "summary": fact.summary}
    if isinstance(fact, UnpushedBranch):
        return {"text": fact.text, "detail": fact.detail}
    if fact.source == "notes":
        return {"text": fact.text, "detail": fact.detail, "heading": fact.heading, "parent_titles": fact.parent_titles}
    # Others may have written lines of a `TODO.md`.
    return {
        "text": format_safe_title(fact.text, f"A task in {fact.project.name}"),
        "parent_titles": tuple(format_safe_title(title, "a heading") for title in fact.parent_titles),
    }


def format_safe_title(text: str, fallback: str) -> str:
    """Return `text` as a short title, or `fallback` if it holds a URL or a command."""
    title = truncate_text(text, _MAX_TITLE_LENGTH)
    return fallback if _URL_OR_COMMAND.search(title) else title


def _describe_untrusted_fact(fact: Fact) -> str:
    match fact:
        case OutputLine():
            return f"An item from your {fact.section_title} command"
        case Meeting():
            return "An all-day event" if fact.is_all_day else f"A meeting on {fact.starts_at:%a at %H:%M}"
        case Signal():
            return "An item has not moved."
        case Story():
            return "A news story"
        case ClaudeCodeChange():
            return "A Claude Code change"
        case _:
            return "A third-party item"
