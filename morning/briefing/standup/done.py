"""The Done entries. Work that several sources recorded is stated once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from morning.briefing.context import BriefingContext
from morning.briefing.projects import ProjectFact, group_work_by_project
from morning.briefing.standup.entries import Entry, format_shareable_text
from morning.briefing.standup.open_items import get_branch, get_pull_request_reference
from morning.core.facts import (
    Commit,
    Fact,
    MergedPullRequest,
    OpenItemFact,
    ReportEntry,
    SessionActivity,
    SessionReport,
)
from morning.core.text import capitalize_first, normalize_words
from morning.privacy.readable_fields import SESSION_FALLBACK_TITLE

_MAX_SUMMARY_LENGTH = 160
_NOISE_SUBJECT = re.compile(
    r"""(?:fixup|squash|amend)!
      | (?:wip|tmp|temp|fixup|oops|(?:fix\ )?(?:typos?|lint|formatting)|\(no\ subject\))\W*$""",
    re.IGNORECASE | re.VERBOSE,
)
_SQUASH_SUFFIX = re.compile(r"\((#\d+)\)$")


def list_done_entries(context: BriefingContext, completed_facts: Sequence[OpenItemFact]) -> list[Entry]:
    """Return the entries for `context.work_events` and `completed_facts`, with the busiest project first."""
    work_by_project = group_work_by_project(context)
    completed_by_project = defaultdict[str, list[OpenItemFact]](list)
    for fact in completed_facts:
        completed_by_project[fact.project.id].append(fact)
    references = {
        (item.fact.project.id, get_branch(item.fact)): reference
        for item in context.open_items
        if get_branch(item.fact) and (reference := get_pull_request_reference(item.fact))
    }
    entries: list[Entry] = []
    for project_id in dict.fromkeys((*work_by_project, *completed_by_project)):
        entries += _build_project_entries(
            work_by_project.get(project_id, []), completed_by_project[project_id], references
        )
    return entries


def _build_project_entries(
    work: list[ProjectFact], completed: list[OpenItemFact], references: Mapping[tuple[str, str], str]
) -> Iterator[Entry]:
    stated_texts = set()
    for fact, text, branch in _list_statements(work, completed):
        if normalize_words(text) in stated_texts:
            continue
        stated_texts.add(normalize_words(text))
        is_summary = isinstance(fact, SessionActivity) and fact.summary
        text = (
            format_shareable_text(text, fact, _MAX_SUMMARY_LENGTH) if is_summary else format_shareable_text(text, fact)
        )
        reference = (
            fact.reference if isinstance(fact, MergedPullRequest) else references.get((fact.project.id, branch), "")
        )
        yield Entry(fact.project.name, _add_verb(fact, text), branch, reference)


def _list_statements(work: list[ProjectFact], completed: list[OpenItemFact]) -> Iterator[tuple[Fact, str, str]]:
    """Yield each fact of one project that is worth stating, with its text and branch, the most informative first."""
    merges = [fact for fact in work if isinstance(fact, MergedPullRequest)]
    yield from ((merge, merge.text, merge.work.feature_branch) for merge in merges)
    sessions = _select_sessions(work)
    yield from ((fact, fact.summary, fact.work.feature_branch) for fact in sessions if fact.summary)
    report_entries = [fact for fact in work if isinstance(fact, ReportEntry)]
    yield from ((fact, fact.text, "") for fact in report_entries if not fact.is_decision)
    yield from ((fact, fact.text, get_branch(fact)) for fact in completed)
    commits = [fact for fact in reversed(work) if isinstance(fact, Commit)]
    notable_commits = [commit for commit in commits if not (commit.is_merge or _NOISE_SUBJECT.match(commit.text))]
    for commit in notable_commits:
        if not any(_is_part_of(commit, merge) for merge in merges):
            yield commit, commit.text, commit.branch
    yield from ((fact, fact.text, "") for fact in report_entries if fact.is_decision)
    # A title says only what a session was about, so any other account of its work replaces it.
    stated_branches = {fact.branch for fact in notable_commits} | {merge.branch for merge in merges}
    for session in sessions:
        branch = session.work.feature_branch
        if not (session.summary or session.text == SESSION_FALLBACK_TITLE or (branch and branch in stated_branches)):
            yield session, session.text, branch
    if not report_entries:
        yield from ((fact, fact.text, "") for fact in work if isinstance(fact, SessionReport))


def _select_sessions(work: list[ProjectFact]) -> list[SessionActivity]:
    """Return one event for each session: its last with a summary, or else its last."""
    sessions = sorted((fact for fact in work if isinstance(fact, SessionActivity)), key=lambda fact: bool(fact.summary))
    return list({session.session_id: session for session in sessions}.values())


def _is_part_of(commit: Commit, merge: MergedPullRequest) -> bool:
    if squash := _SQUASH_SUFFIX.search(commit.text):
        return merge.reference.endswith(squash[1])
    return bool(commit.branch) and commit.branch == merge.branch and commit.occurred_at <= merge.occurred_at


def _add_verb(fact: Fact, text: str) -> str:
    if isinstance(fact, SessionActivity) and not fact.summary:
        return f"Worked on “{text}”"
    if fact.kind == "decision" or (isinstance(fact, ReportEntry) and fact.is_decision):
        return f"Decided: {text}"
    return f"No longer waiting: {text}" if fact.kind == "waiting" else capitalize_first(text)
