"""The Yesterday's Activity section: one item for each project."""

from collections.abc import Sequence
from dataclasses import dataclass

from morning.briefing.context import BriefingContext
from morning.briefing.projects import ProjectFact, estimate_effort, group_work_by_project, list_throwaway_sessions
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Item,
    LocationSpan,
    Section,
    Spans,
    Strong,
    build_spans,
    join_spans,
    shorten_name,
    shorten_sentence,
    shorten_text,
)
from morning.core.facts import (
    Commit,
    Fact,
    MergedPullRequest,
    OpenItemFact,
    Priority,
    ReportEntry,
    SessionActivity,
    SessionReport,
    SuspendedWork,
    UncommittedChanges,
    UnpushedBranch,
    WorkEvent,
)
from morning.core.text import contains_keywords, format_count, join_with_remainder, terminate_sentence
from morning.items.pull_requests import find_forge_fact

_MAX_PROJECTS = 6
_TOP_PROJECT_COUNT = 3
_MAX_SUMMARY_LENGTH = 200
_ENDING_DESCRIPTIONS = frozendict(
    interrupted="interrupted",
    error="ended in an API error",
    question="stopped at a question for you",
    plan="stopped at a plan for you to approve",
)


@dataclass(frozen=True)
class _DetailLimits:
    outcome_count: int
    session_count: int
    answer_length: int


_SINGLE_PROJECT_LIMITS = _DetailLimits(8, 2, 160)
_FEW_PROJECTS_LIMITS = _DetailLimits(5, 2, 160)
_MANY_PROJECTS_LIMITS = _DetailLimits(2, 1, 80)


def build_activity_section(
    context: BriefingContext, summaries_by_project: dict[str, str], focus_facts: list[Fact]
) -> Section:
    projects = group_work_by_project(context)
    limits = _MANY_PROJECTS_LIMITS if len(projects) > _TOP_PROJECT_COUNT else _FEW_PROJECTS_LIMITS
    if len(projects) == 1:
        limits = _SINGLE_PROJECT_LIMITS
    items = []
    for index, (project_id, facts) in enumerate(projects.items()):
        open_facts = [
            item.fact
            for item in context.open_items
            if project_id and item.fact.project.id == project_id and not item.is_collapsed
            if not find_forge_fact(item.fact)  # Its forge's section lists it.
        ]
        project = _ProjectActivity(
            facts[0].project.name, facts, open_facts, summaries_by_project.get(project_id, ""), focus_facts, limits
        )
        items.append(project.build_item(DisplayPriority.HIGH if index < _TOP_PROJECT_COUNT else DisplayPriority.NORMAL))
    notes = _build_throwaway_notes(list_throwaway_sessions(context))
    return Section(
        "Yesterday's Activity", items, _MAX_PROJECTS, context.period_label, notes, _format_overflow, role="activity"
    )


def _build_throwaway_notes(sessions: list[SessionActivity]) -> list[Item]:
    count = format_count(len({session.session_id for session in sessions}), "quick question")
    spans = build_spans(t"{count}: {Code('morning facts')}.")
    return [Item(spans, DisplayPriority.REQUIRED, sessions)] if sessions else []


def _format_overflow(hidden_items: list[Item]) -> Spans:
    counts = _format_work_counts([*item.facts for item in hidden_items])
    return build_spans(t"{format_count(len(hidden_items), 'more project')}{counts}: {Code('morning facts')}.")


def _format_work_counts(facts: Sequence[Fact]) -> str:
    commit_count = sum(isinstance(fact, Commit) for fact in facts)
    session_count = len({fact.session_id for fact in facts if isinstance(fact, SessionActivity)})
    merge_count = sum(isinstance(fact, MergedPullRequest) for fact in facts)
    counts_by_noun = {"commit": commit_count, "session": session_count, "merged pull request": merge_count}
    counts = [format_count(count, noun) for noun, count in counts_by_noun.items() if count]
    return f" ({', '.join(counts)})" if counts else ""


def _format_list(texts: list[str], max_count: int, max_length: int = 80, prefix: str = "") -> Spans:
    listed = join_with_remainder([shorten_name(text, max_length) for text in texts], max_count)
    return (prefix + terminate_sentence(listed),) if texts else ()


@dataclass(frozen=True)
class _ProjectActivity:
    name: str
    facts: list[ProjectFact]  # Oldest first.
    open_facts: list[OpenItemFact]
    model_summary: str
    focus_facts: list[Fact]
    limits: _DetailLimits

    def build_item(self, priority: DisplayPriority) -> Item:
        latest_by_session = {fact.session_id: fact for fact in self.facts if isinstance(fact, SessionActivity)}
        sessions = sorted(latest_by_session.values(), key=self._rank_session, reverse=True)
        detailed = [session for session in sessions if not self._is_committed(session)][: self.limits.session_count]
        others = [session for session in sessions if session not in detailed]
        branches = [
            fact for fact in self.open_facts if isinstance(fact, UnpushedBranch) and not self._is_in_focus(fact)
        ]
        lines = [
            (shorten_sentence(self.model_summary, 500),) if self.model_summary else self._format_outcomes(),
            *(self._format_session(session, is_first=session is detailed[0]) for session in detailed),
            () if self.model_summary else _format_list(self._list_distinct_titles(others), 2, 50, prefix="Also: "),
            self._format_unsaved_work(branches),
        ]
        first_line, *details = [line for line in lines if line] or [()]
        title = Strong(shorten_text(self.name) or "Session reports")
        events = [fact for fact in self.facts if isinstance(fact, WorkEvent)]
        shown: list[Fact] = [*events, *(*self._list_session_tasks(session) for session in detailed), *branches]
        return Item(
            build_spans(t"{title}{_format_work_counts(self.facts)}: {first_line}"), priority, shown, details=details
        )

    def _is_committed(self, session: SessionActivity) -> bool:
        """Return whether `session` left nothing open and a later commit has its work, so that it needs no line."""
        has_open_item = any(fact.session_id == session.session_id for fact in self.open_facts)
        has_changes = any(isinstance(fact, UncommittedChanges) for fact in self.facts)
        is_candidate = (
            session.ending == "completed" and session.edited_file_count and not (has_open_item or has_changes)
        )
        commits = (fact for fact in self.facts if isinstance(fact, Commit))
        return bool(is_candidate) and any(commit.occurred_at >= session.occurred_at for commit in commits)

    def _list_distinct_titles(self, sessions: list[SessionActivity]) -> list[str]:
        """Return the titles of `sessions`, except those that a commit subject or a focus item already stands for."""
        subjects = [fact.text for fact in self.facts if isinstance(fact, Commit)]
        focus_session_ids = {fact.session_id for fact in self.focus_facts}
        titles = dict.fromkeys(session.text for session in sessions if session.session_id not in focus_session_ids)
        return [title for title in titles if not any(contains_keywords(subject, title) for subject in subjects)]

    def _rank_session(self, session: SessionActivity) -> tuple[bool, bool, int, float]:
        """Rank first a session with open items that no other section shows."""
        has_open_item = any(fact.session_id == session.session_id for fact in self.open_facts)
        effort = estimate_effort(fact for fact in self.facts if fact.session_id == session.session_id)
        return bool(self._list_session_tasks(session)), has_open_item, effort, session.occurred_at

    def _format_outcomes(self) -> Spans:
        commits = [fact for fact in reversed(self.facts) if isinstance(fact, Commit)]
        subjects = [commit.text for commit in sorted(commits, key=lambda commit: commit.is_merge)]
        entries = [
            f"Decided: {fact.text}" if fact.is_decision else fact.text
            for fact in self.facts
            if isinstance(fact, ReportEntry)
        ]
        reports = [fact.text for fact in reversed(self.facts) if isinstance(fact, SessionReport)]
        merges = [fact.text for fact in reversed(self.facts) if isinstance(fact, MergedPullRequest)]
        return _format_list(merges + subjects + entries or reports, self.limits.outcome_count)

    def _is_in_focus(self, fact: Fact) -> bool:
        return any(fact.key == focus_fact.key for focus_fact in self.focus_facts)

    def _list_session_tasks(self, session: SessionActivity) -> list[OpenItemFact]:
        """Return the open items of `session` that no other section lists."""
        return [
            fact
            for fact in self.open_facts
            if fact.session_id == session.session_id and fact.kind == "task" and not self._is_in_focus(fact)
            if not fact.due_on and fact.priority > Priority.LATER
        ]

    def _format_session(self, session: SessionActivity, *, is_first: bool) -> Spans:
        title = f"“{shorten_text(session.text, 80)}”"
        tasks = _format_list([task.text for task in self._list_session_tasks(session)], 2, prefix="Open: ")
        is_in_focus = any(fact.location == session.location for fact in self.focus_facts)
        can_resume = not is_in_focus and (tasks or not session.is_finished or (is_first and not session.is_brief))
        location = (LocationSpan(session.location),) if session.location and can_resume else ()
        if self.model_summary:  # The summary already says what each session did, and where it stopped.
            return join_spans(" ", [tasks, build_spans(t"Resume {title}: {location}") if location else ()])
        if session.summary:
            description = f"{title}: {shorten_sentence(session.summary, _MAX_SUMMARY_LENGTH)}"
        elif ending := _ENDING_DESCRIPTIONS.get(session.ending):
            description = f"{title}, {ending}."
        elif session.last_answer and not any(fact.session_id == session.session_id for fact in self.focus_facts):
            label = "finished" if session.is_finished else "stopped at"
            description = f"{title}, {label}: {shorten_sentence(session.last_answer, self.limits.answer_length)}"
        else:
            description = f"{title}."
        return join_spans(" ", [build_spans(t"{description}"), tasks, location])

    def _format_unsaved_work(self, branches: list[UnpushedBranch]) -> Spans:
        texts = [f"{format_count(branch.commit_count, 'unpushed commit')} on {branch.branch}" for branch in branches]
        texts[:0] = [
            fact.summary for fact in self.open_facts if isinstance(fact, SuspendedWork) and not self._is_in_focus(fact)
        ]
        texts += [
            f"{fact.text} ({', '.join(fact.file_names)})"
            for fact in self.facts
            if isinstance(fact, UncommittedChanges) and not self._is_in_focus(fact)
        ]
        return _format_list(texts, 3)
