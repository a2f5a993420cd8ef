"""A workstream's entry in Today's Focus, and the In Progress section."""

from datetime import datetime

from morning.briefing.context import BriefingContext
from morning.briefing.render.document import (
    Code,
    DisplayPriority,
    Item,
    Link,
    Section,
    Spans,
    Strong,
    build_count_note,
    build_spans,
    join_spans,
    shorten_name,
    shorten_sentence,
    shorten_text,
)
from morning.core.facts import (
    Fact,
    OpenItemFact,
    PullRequest,
    SessionItem,
    Ticket,
    UnpushedBranch,
    is_pull_request_link,
)
from morning.core.project import SHARED_BRANCHES
from morning.core.text import capitalize_first, format_count, join_with_remainder, normalize_words, terminate_sentence
from morning.core.time import format_date, format_due_date
from morning.workstreams.assembly import Workstream, find_latest_workstream
from morning.workstreams.status import describe_branch, get_shown_plan, list_current_loops

_LIST_COMMAND = "morning now --all"
_MAX_LISTED = 5
_MAX_STEP_LENGTH = 130
_MAX_PLAN_STEP_LENGTH = 90
_MAX_QUOTE_LENGTH = 120
_MAX_SUBJECT_LENGTH = 60
_MAX_OTHER_LOOPS = 2
_MAX_DAYS_FOR_WEEKDAY = 6


def build_workstream_focus_item(workstream: Workstream, step: str, now: datetime) -> Item:
    """Return the entry of `workstream`, whose next step is worded as `step`."""
    fact, title = workstream.fact, Strong(shorten_sentence(workstream.fact.text, _MAX_STEP_LENGTH))
    sentences = filter(None, [format_step(workstream, step), format_stop_time(workstream, now)])
    branch = (Code(fact.branch),) if fact.branch else ()
    place = join_spans(", ", [(shorten_text(fact.project.name),), branch, format_pull_request(workstream)])
    details = [join_spans(": ", [place, join_spans(", ", _list_state_phrases(workstream))])]
    for ticket in workstream.evidence.list_open_facts(Ticket):
        name = shorten_name(ticket.text, _MAX_STEP_LENGTH)
        due = f": {format_due_date(ticket.due_on, now.date())}" if ticket.due_on else ""
        details.append(build_spans(t"{Link(name, ticket.url) if ticket.url else name}{due}."))
    if loop := _find_earlier_session_loop(workstream):
        details.append(
            build_spans(t"That step is from “{shorten_name(loop.session_title, 60)}”: {format_resume(loop)}")
        )
    other_loops = [
        loop
        for loop in list_current_loops(workstream.evidence)
        if loop != workstream.step.loop and loop.text not in step
    ]
    if other_loops:
        names = join_with_remainder([shorten_name(loop.text, 80) for loop in other_loops], _MAX_OTHER_LOOPS)
        details.append((f"Also: {names}.",))
    quote = workstream.step.quote
    is_quote_new = normalize_words(quote) not in normalize_words(f"{fact.text} {step}")
    if quote and not workstream.step.loop:
        quote = f"You asked: {quote}"
    return Item(
        build_spans(t"{title} {' '.join(sentences)} {format_resume(fact)}"),
        DisplayPriority.REQUIRED,
        [fact, *_list_stated_loops(workstream), *other_loops[:_MAX_OTHER_LOOPS]],
        details=details,
        quote=shorten_text(quote, _MAX_QUOTE_LENGTH) if is_quote_new else "",
        item_id=fact.id,
        has_checkbox=True,
    )


def _list_state_phrases(workstream: Workstream) -> list[Spans]:
    """Return the state of the branch, what was changed last, and where its plan is."""
    evidence = workstream.evidence
    phrases: list[Spans] = [(phrase,) for phrase in describe_branch(evidence)]
    if evidence.changes and evidence.session and evidence.session.edited_files:
        phrases.append(build_spans(t"last edit {Code(evidence.session.edited_files[-1])}"))
    elif evidence.changes:
        names = join_with_remainder(evidence.changes.file_names, 3).replace(";", ",")
        phrases[0] = (f"{evidence.changes.text} ({names})",)
    elif evidence.state and evidence.state.last_commit_subject and not evidence.merged_at:
        subject = shorten_name(evidence.state.last_commit_subject, _MAX_SUBJECT_LENGTH)
        if not workstream.fact.text.casefold().startswith(subject.casefold().rstrip("…")):
            phrases.append((f"last commit “{subject}”",))
    plans = {"plan": get_shown_plan(evidence, workstream.step), "notes": evidence.handoff}
    return phrases + [
        build_spans(t"{label} in {Code(plan.file)}") for label, plan in plans.items() if plan and plan.file
    ]


def _find_earlier_session_loop(workstream: Workstream) -> SessionItem | None:
    """Return the loop of the next step if it may be about other work than the latest session, which has the title."""
    loop, fact = workstream.step.loop, workstream.fact
    if isinstance(loop, SessionItem) and fact.branch in SHARED_BRANCHES and loop.session_id != fact.session_id:
        return loop
    return None


def build_in_progress_section(context: BriefingContext, focus_keys: set[str]) -> Section:
    """List the unfinished workstreams that are not in `focus_keys`, and count those that are idle or empty."""
    latest = find_latest_workstream(context.workstreams)
    names_project = len({workstream.fact.project.id for workstream in context.workstreams}) > 1
    items, idle_items = list[Item](), list[Item]()
    for workstream in sorted(context.workstreams, key=lambda workstream: workstream.status != "needs_you"):
        is_shown_above = workstream.fact.key in focus_keys or workstream is latest
        if not (is_shown_above or workstream.is_hidden or workstream.status == "finished"):
            is_idle = not workstream.is_listed or (workstream.is_empty and workstream.idle_day_count > 0)
            line = build_workstream_line(workstream, context.now, names_project=names_project)
            (idle_items if is_idle else items).append(line)
    label = format_count(len(idle_items), "idle branch")
    notes = [build_count_note(label, _LIST_COMMAND, idle_items, DisplayPriority.LOW)] if items and idle_items else []
    return Section("In Progress", items, _MAX_LISTED, notes=notes, format_overflow=_format_overflow, noun="branch")


def build_workstream_line(workstream: Workstream, now: datetime, *, names_project: bool) -> Item:
    fact = workstream.fact
    place = join_spans(
        ", ", [(shorten_text(fact.project.name),) if names_project else (), format_pull_request(workstream)]
    )
    title = build_spans(t"{Strong(shorten_text(fact.text))} ({place})") if place else (Strong(shorten_text(fact.text)),)
    state = capitalize_first(", ".join(describe_branch(workstream.evidence)))
    sentences = [
        format_step(workstream, workstream.step.text),
        state and f"{state}.",
        format_stop_time(workstream, now),
    ]
    return Item(
        build_spans(t"{title}: {' '.join(filter(None, sentences))} {format_resume(fact)}"),
        DisplayPriority.URGENT if workstream.status == "needs_you" else DisplayPriority.HIGH,
        [fact, *_list_stated_loops(workstream)],
        item_id=fact.id,
    )


def _list_stated_loops(workstream: Workstream) -> list[OpenItemFact]:
    """Return the open items that the step and the state of the branch stand for."""
    return [
        loop
        for loop in workstream.loops
        if loop == workstream.step.loop
        or isinstance(loop, PullRequest | UnpushedBranch | Ticket)
        or is_pull_request_link(loop)
    ]


def format_step(workstream: Workstream, step: str) -> str:
    phrases = [shorten_name(step, _MAX_STEP_LENGTH)]
    if plan := get_shown_plan(workstream.evidence, workstream.step):
        phrases.append(plan.position)
        if plan.text and not workstream.step.is_from_plan:
            phrases.append(f"next: {shorten_name(plan.text, _MAX_PLAN_STEP_LENGTH)}")
    text = "; ".join(filter(None, phrases))
    sentence = terminate_sentence(capitalize_first(text)) if text else ""
    if workstream.status == "running":
        return f"An agent is working on it: check its progress. {sentence}".strip()
    return sentence or ("Nothing was left open." if workstream.status == "finished" else "")


def format_stop_time(workstream: Workstream, now: datetime) -> str:
    if not workstream.evidence.active_at or workstream.status == "running":
        return ""
    stopped_at = datetime.fromtimestamp(workstream.evidence.active_at)
    age_days = (now.date() - stopped_at.date()).days
    if age_days > _MAX_DAYS_FOR_WEEKDAY:
        return f"Stopped {format_date(stopped_at.date(), now.date())}."
    return f"Stopped {stopped_at:%a %H:%M}." if age_days else f"Stopped at {stopped_at:%H:%M}."


def format_pull_request(workstream: Workstream) -> Spans:
    reference, url = workstream.get_pull_request_link()
    return (Link(reference, url),) if url else tuple(filter(None, [reference]))


def format_resume(fact: Fact) -> Code:
    return Code(f"morning resume {fact.id}")


def _format_overflow(hidden_items: list[Item]) -> Spans:
    return build_spans(t"{len(hidden_items)} more: {Code(_LIST_COMMAND)}.")
