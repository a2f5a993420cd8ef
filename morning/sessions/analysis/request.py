"""Builds the session analysis request: which sessions go in it, and the context of their projects."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

from msgspec import Meta, Struct

from morning.core.config import Config
from morning.core.facts import Category, Commit, OpenItemFact, SessionItem
from morning.core.project import ProjectId, label_projects
from morning.core.session_digest import SessionDigest
from morning.core.text import truncate_text
from morning.core.time import get_local_date
from morning.items.merging import OpenItem
from morning.model.budget import ByteBudget, encode_prompt_data, measure_prompt_bytes
from morning.model.call import ModelRequest, build_reply_schema
from morning.sessions.analysis.commits import interleave_branches
from morning.sessions.analysis.excerpt import MAX_EXCERPT_BYTES, Entry, format_excerpt, select_excerpt
from morning.sessions.duplicates import DRAFT_RULES
from morning.sessions.projects import build_session_project
from morning.sessions.tables import SessionProgress

MAX_BATCH_BYTES = 143_000  # For the excerpts.
MIN_BATCH_BYTES = 2000
_MAX_CONTEXT_BYTES = 16_000  # For the items and commits.
_MAX_ITEM_BYTES = 12_000
_MAX_ITEMS_PER_PROJECT = 30
_SESSION_ID_LENGTH = 8
_UUID_V7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_MAX_TITLE_LENGTH = 100
_MAX_SUBJECT_LENGTH = 120


class ProposedItem(Struct, frozen=True):
    text: Annotated[str, Meta(description="The next step, starting with a verb. At most 16 words")]
    category: Category
    quote: Annotated[str, Meta(description="Consecutive words, copied exactly from this session's dialogue")]


class ProposedClosure(Struct, frozen=True):
    id: Annotated[str, Meta(description="The id of one of `loops`")]
    quote: Annotated[str, Meta(description="Consecutive words, copied exactly from the later turn or commit")]


class SessionAnalysis(Struct, frozen=True):
    id: str
    summary: Annotated[str, Meta(description='What was achieved and where it stopped. "" for a throwaway question')] = (
        ""
    )
    open_items: list[ProposedItem] = []
    closed_items: list[ProposedClosure] = []


class AnalysisReply(Struct, frozen=True):
    sessions: list[SessionAnalysis]


@dataclass(frozen=True)
class SessionExcerpt:
    digest: SessionDigest
    entries: list[Entry]
    data: dict[str, object]  # As it is sent.


@dataclass
class AnalysisSelection:
    excerpts: dict[str, SessionExcerpt] = field(default_factory=dict)  # By the id in the request.
    postponed: list[SessionDigest] = field(default_factory=list)  # Over the budget.
    items: list[OpenItem] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    project_names: dict[ProjectId, str] = field(default_factory=dict)  # Distinct, even if the projects share a name.

    @property
    def byte_count(self) -> int:
        return sum(measure_prompt_bytes(excerpt.data) for excerpt in self.excerpts.values())


def select_sessions(
    digests: Sequence[SessionDigest], progress: Mapping[str, SessionProgress], max_bytes: int
) -> AnalysisSelection:
    """Select those of `digests` that have unanalysed turns, as far as `max_bytes` allows."""
    is_first_analysis = not any(record.was_analysed for record in progress.values())

    def get_rank(digest: SessionDigest) -> tuple[bool, date, int]:
        record = progress[digest.session_id]
        turns = [turn for turn in digest.turns if turn.ended_at > record.analysed_until]
        substance = sum(len(turn.prompts) + len(turn.edited_files) + bool(turn.tool_call_count) for turn in turns)
        return (
            record.is_postponed,
            get_local_date(digest.last_activity_at) if is_first_analysis else date.min,
            substance,
        )

    projects = list(map(build_session_project, digests))
    labelled = label_projects(projects)
    selection = AnalysisSelection(
        project_names={project.id: labelled.get(project, project).name for project in projects}
    )
    budget = ByteBudget(max_bytes)
    pending = (digest for digest in digests if digest.last_activity_at > progress[digest.session_id].analysed_until)
    for digest in sorted(pending, key=lambda digest: (get_rank(digest), digest.last_activity_at), reverse=True):
        short_id = _shorten_session_id(digest.session_id)
        session_id = digest.session_id if short_id in selection.excerpts else short_id
        if not selection.postponed:
            header = {"id": session_id, "project": selection.project_names[digest.main_checkout]}
            excerpt = _build_excerpt(header, digest, progress[digest.session_id], min(MAX_EXCERPT_BYTES, max_bytes))
            if budget.try_add(excerpt.data) or not selection.excerpts:
                selection.excerpts[session_id] = excerpt
                continue
        selection.postponed.append(digest)
    return selection


def _shorten_session_id(session_id: str) -> str:
    """Return the first characters of `session_id`, or all of a UUIDv7, which starts with a timestamp."""
    return session_id if _UUID_V7.match(session_id) else session_id[:_SESSION_ID_LENGTH]


def _build_excerpt(
    names: dict[str, str], digest: SessionDigest, progress: SessionProgress, max_bytes: int
) -> SessionExcerpt:
    fields = names | {
        "title": truncate_text(digest.title, _MAX_TITLE_LENGTH),
        "branch": truncate_text(digest.turns[-1].branch, _MAX_TITLE_LENGTH),
        "earlier": progress.summary or "",
    }
    header: dict[str, object] = {name: value for name, value in fields.items() if value}
    entries = select_excerpt(
        digest, progress.analysed_until, max_bytes - measure_prompt_bytes(header | {"dialogue": []})
    )
    return SessionExcerpt(digest, entries, header | {"dialogue": format_excerpt(entries)})


def add_project_context(selection: AnalysisSelection, items: Sequence[OpenItem], commits: Sequence[Commit]) -> None:
    """Add the open and dismissed `items` of the selected projects, and the `commits` that could settle something."""
    start_by_project: dict[ProjectId, float] = {}
    for excerpt in selection.excerpts.values():
        project_id = excerpt.digest.main_checkout
        start = excerpt.entries[0].timestamp if excerpt.entries else float("inf")
        start_by_project[project_id] = min(start, start_by_project.get(project_id, start))
    item_budget, later_commits = ByteBudget(_MAX_ITEM_BYTES), list[Commit]()
    for project_id, start in start_by_project.items():
        own_items = sorted(
            (item for item in items if _is_in_project(item.fact, project_id)), key=lambda item: -item.fact.recorded_at
        )[:_MAX_ITEMS_PER_PROJECT]
        oldest = min([start, *(item.fact.recorded_at for item in own_items if isinstance(item.fact, SessionItem))])
        later_commits += [
            commit for commit in commits if commit.project.id == project_id and commit.occurred_at > oldest
        ]
        for item in own_items:
            if item_budget.try_add(_describe_item(item, selection)):
                selection.items.append(item)
    budget = ByteBudget(_MAX_CONTEXT_BYTES, item_budget.used_bytes)
    keys = {
        commit.key
        for commit in interleave_branches(later_commits)
        if budget.try_add(_describe_commit(commit, selection))
    }
    selection.commits = [commit for commit in later_commits if commit.key in keys]


def _is_in_project(fact: OpenItemFact, project_id: ProjectId) -> bool:
    """Return whether `fact` may be about the project. An item from a report has only its name."""
    return fact.project.id in (project_id, os.path.basename(project_id).casefold())


def _describe_item(item: OpenItem, selection: AnalysisSelection) -> dict[str, str]:
    fact = item.fact
    fields = {
        "id": fact.id,
        "project": selection.project_names.get(fact.project.id, fact.project.name),
        "text": fact.text,
    }
    if item.state == "dismissed" or not isinstance(fact, SessionItem):
        return fields | {"state": "dismissed" if item.state == "dismissed" else "in the user's notes"}
    fields |= {"state": "open", "session": _shorten_session_id(fact.session_id), "since": str(item.opened_on)}
    is_evidence_sent = any(
        excerpt.digest.session_id == fact.session_id and entry.timestamp <= fact.recorded_at
        for excerpt in selection.excerpts.values()
        for entry in excerpt.entries[:1]
    )
    if fact.rule in DRAFT_RULES and is_evidence_sent:
        fields |= {"state": "draft", "quote": fact.quote}
    return fields


def _describe_commit(commit: Commit, selection: AnalysisSelection) -> dict[str, str]:
    subject = truncate_text(commit.text, _MAX_SUBJECT_LENGTH)
    fields = {
        "id": commit.id,
        "project": selection.project_names[commit.project.id],
        "branch": commit.branch,
        "text": subject,
        "when": str(commit.occurred_on),
    }
    return {name: value for name, value in fields.items() if value}


def build_analysis_request(config: Config, selection: AnalysisSelection) -> ModelRequest:
    excerpts = sorted(selection.excerpts.values(), key=lambda excerpt: excerpt.digest.last_activity_at)
    data = {
        "sessions": [excerpt.data for excerpt in excerpts],
        "loops": [_describe_item(item, selection) for item in selection.items],
        "commits": [_describe_commit(commit, selection) for commit in selection.commits],
    }
    schema = build_reply_schema(AnalysisReply)
    return ModelRequest(config.claude, config.sessions.model, "sessions", encode_prompt_data(data), schema)
