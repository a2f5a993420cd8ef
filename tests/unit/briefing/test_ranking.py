"""Table tests for an open item's urgency score, timing text and action text."""

from datetime import date, datetime

import pytest
from support.builders import build_fact, build_item, build_open_item_fact

from morning.briefing.focus import build_action, format_timing
from morning.briefing.ranking import compute_urgency, rank_active_items
from morning.core.facts import AssignedIssue, Priority, PullRequest, ReviewRequest, Task
from morning.core.session_digest import PullRequestLink
from morning.items.merging import OpenItem

TODAY = "2027-01-05"  # A Tuesday.
UPDATED_YESTERDAY = "2027-01-04T15:00"
UPDATED_LAST_MONTH = "2026-12-01T15:00"


def build_open_item(
    *,
    kind="task",
    text="Pay rent",
    due_on=None,
    next_due_on=None,
    created_on=None,
    updated_at=None,
    priority="next",
    is_commitment=False,
    label="",
    category=None,
    rule="model",
    has_pull_request=False,
    commit_count=0,
    first_seen_on=TODAY,
    last_changed_on=TODAY,
):
    """Build an open item from ISO 8601 strings. `category` makes it a session item."""
    pull_request = (
        PullRequestLink("sam/api", 7, "https://git.test/sam/api/pull/7", 0, "fix") if has_pull_request else None
    )
    if category:
        kind, kind_fields = "session_item", {"category": category, "rule": rule, "pull_request": pull_request}
    else:
        kind_fields = {} if kind == "branch" else {"is_commitment": is_commitment, "heading": label}
    fact = build_open_item_fact(
        kind,
        key="key",
        text=text,
        due_on=due_on and date.fromisoformat(due_on),
        created_on=created_on and date.fromisoformat(created_on),
        recorded_at=datetime.fromisoformat(updated_at).timestamp() if updated_at else 0,
        priority=Priority[priority.upper()],
        commit_count=commit_count,
        **kind_fields,
    )
    return OpenItem(
        fact,
        opened_on=date.fromisoformat(created_on or first_seen_on),
        last_changed_on=date.fromisoformat(last_changed_on),
        next_due_on=next_due_on and date.fromisoformat(next_due_on),
    )


def rank_item(fields):
    item, today = build_open_item(**fields), date.fromisoformat(TODAY)
    action = build_action(item, today)
    assert action.facts == [item.fact]
    return {"urgency": compute_urgency(item, today), "timing": format_timing(item, today), "action": action.text}


def build_case(case_id, expected, **fields):
    return pytest.param(fields, expected, id=case_id)


def build_session_case(case_id, expected, category="next_action", **fields):
    return build_case(f"session-{case_id}", expected, category=category, updated_at=UPDATED_YESTERDAY, **fields)


URGENCY_CASES = [
    # Overdue by more than 14 days.
    build_case("overdue-15-days", 15, due_on="2026-12-21"),
    build_case("overdue-15-days-ignores-priority", 15, due_on="2026-12-21", priority="today"),
    build_case("overdue-15-days-recurs-in-7-days", 90, due_on="2026-12-21", next_due_on="2027-01-12"),
    build_case("overdue-15-days-recurs-in-8-days", 15, due_on="2026-12-21", next_due_on="2027-01-13"),
    # From 14 days overdue to due in 7 days.
    build_case("overdue-14-days", 90, due_on="2026-12-22"),
    build_case("overdue-1-day", 90, due_on="2027-01-04"),
    build_case("due-today", 100, due_on="2027-01-05"),
    build_case("due-in-1-day", 95, due_on="2027-01-06"),
    build_case("due-in-2-days", 80, due_on="2027-01-07"),
    build_case("due-in-3-days", 79, due_on="2027-01-08"),
    build_case("due-in-4-days", 46, due_on="2027-01-09"),
    build_case("due-in-7-days", 43, due_on="2027-01-12"),
    build_case("due-in-1-day-priority-today", 95, due_on="2027-01-06", priority="today"),
    build_case("due-in-2-days-priority-today", 85, due_on="2027-01-07", priority="today"),
    build_case("due-in-7-days-priority-today", 85, due_on="2027-01-12", priority="today"),
    build_case("due-in-7-days-priority-now", 43, due_on="2027-01-12", priority="now"),
    build_case("due-in-7-days-with-timestamp", 43, due_on="2027-01-12", updated_at=UPDATED_YESTERDAY),
    build_case("deadline-due-today", 100, kind="deadline", due_on="2027-01-05"),
    # Due in more than 7 days.
    build_case("due-in-8-days-priority-later", 10, due_on="2027-01-13", priority="later"),
    build_case("due-in-8-days-priority-next", 10, due_on="2027-01-13", priority="next"),
    build_case("due-in-8-days-priority-now", 55, due_on="2027-01-13", priority="now"),
    build_case("due-in-8-days-priority-today", 85, due_on="2027-01-13", priority="today"),
    build_case("due-in-8-days-with-timestamp", 10, due_on="2027-01-13", priority="today", updated_at=UPDATED_YESTERDAY),
    # Waiting items.
    build_case("waiting-overdue-15-days", 15, kind="waiting", due_on="2026-12-21"),
    build_case("waiting-overdue-1-day", 90, kind="waiting", due_on="2027-01-04"),
    build_case("waiting-due-today", 5, kind="waiting", due_on="2027-01-05"),
    build_case("waiting-6-days", 5, kind="waiting", created_on="2026-12-30"),
    build_case("waiting-7-days", 40, kind="waiting", created_on="2026-12-29"),
    build_case("waiting-7-days-since-first-seen", 40, kind="waiting", first_seen_on="2026-12-29"),
    build_case("waiting-7-days-with-due-date", 5, kind="waiting", created_on="2026-12-29", due_on="2027-01-13"),
    build_case("waiting-ignores-priority", 5, kind="waiting", priority="today"),
    # Decisions.
    build_case("decision", 35, kind="decision"),
    build_case("decision-ignores-priority", 35, kind="decision", priority="today"),
    build_case("decision-with-timestamp", 35, kind="decision", updated_at=UPDATED_YESTERDAY),
    build_case("decision-due-in-7-days", 43, kind="decision", due_on="2027-01-12"),
    build_case("decision-due-in-8-days", 10, kind="decision", due_on="2027-01-13"),
    build_case("decision-due-in-8-days-priority-now", 35, kind="decision", due_on="2027-01-13", priority="now"),
    # Timestamped items lose 3 points per day since `last_changed_on`, down to 10.
    build_case("timestamped-priority-later", 57, updated_at=UPDATED_YESTERDAY, priority="later"),
    build_case("timestamped-priority-next", 58, updated_at=UPDATED_YESTERDAY, priority="next"),
    build_case("timestamped-priority-now", 59, updated_at=UPDATED_YESTERDAY, priority="now"),
    build_case("timestamped-priority-today", 60, updated_at=UPDATED_YESTERDAY, priority="today"),
    build_case("timestamped-idle-1-day", 55, updated_at=UPDATED_LAST_MONTH, last_changed_on="2027-01-04"),
    build_case("timestamped-idle-15-days", 13, updated_at=UPDATED_LAST_MONTH, last_changed_on="2026-12-21"),
    build_case("timestamped-idle-16-days", 10, updated_at=UPDATED_LAST_MONTH, last_changed_on="2026-12-20"),
    build_case("timestamped-idle-17-days", 10, updated_at=UPDATED_LAST_MONTH, last_changed_on="2026-12-19"),
    build_case("branch", 49, kind="branch", updated_at=UPDATED_YESTERDAY),
    build_case("branch-ignores-priority", 49, kind="branch", updated_at=UPDATED_YESTERDAY, priority="today"),
    build_case("branch-idle-12-days", 13, kind="branch", updated_at=UPDATED_LAST_MONTH, last_changed_on="2026-12-24"),
    build_case("branch-idle-14-days", 10, kind="branch", updated_at=UPDATED_LAST_MONTH, last_changed_on="2026-12-22"),
    # Session items are scored by category, rule and pull request, and do not decay.
    build_session_case("commitment", 72, "commitment", rule="promise"),
    build_session_case("next-action", 60),
    build_session_case("decision", 52, "decision", kind="decision"),
    build_session_case("waiting-6-days", 5, "waiting", kind="waiting", created_on="2026-12-30"),
    build_session_case("waiting-7-days", 40, "waiting", kind="waiting", created_on="2026-12-29"),
    build_session_case("deferred", 0, "deferred"),
    build_session_case("failed-test", 66, rule="test"),
    build_session_case("api-error", 64, rule="error"),
    build_session_case("interruption", 62, rule="interruption"),
    build_session_case("follow-up", 64, "follow_up"),
    build_session_case("question", 58, "decision", kind="decision", rule="question"),
    build_session_case("plan", 58, "decision", kind="decision", rule="plan"),
    build_session_case("pull-request", 64, has_pull_request=True),
    build_session_case("deferred-ignores-pull-request", 0, "deferred", has_pull_request=True),
    build_session_case("does-not-decay", 60, last_changed_on="2026-12-01"),
    build_session_case("commitment-due-today", 100, "commitment", due_on="2027-01-05"),
    build_session_case("commitment-due-in-8-days", 10, "commitment", due_on="2027-01-13"),
    # Undated notes are scored by priority only.
    build_case("note-priority-today", 85, priority="today"),
    build_case("note-priority-now", 55, priority="now"),
    build_case("note-priority-next", 25, priority="next"),
    build_case("note-priority-later", 0, priority="later"),
    build_case("note-does-not-decay", 55, priority="now", last_changed_on="2026-12-01"),
]

TIMING_CASES = [
    build_case("waiting-first-seen-today", "waiting", kind="waiting"),
    build_case("waiting-created-today", "waiting 0 days", kind="waiting", created_on="2027-01-05"),
    build_case("waiting-1-day", "waiting 1 day", kind="waiting", first_seen_on="2027-01-04"),
    build_case("waiting-with-due-date", "waiting (Fri Jan 8, in 3 days)", kind="waiting", due_on="2027-01-08"),
    build_case(
        "waiting-overdue",
        "waiting 7 days (overdue by 1 day)",
        kind="waiting",
        created_on="2026-12-29",
        due_on="2027-01-04",
    ),
    build_case("overdue-2-days", "overdue by 2 days", due_on="2027-01-03"),
    build_case("overdue-1-day", "overdue by 1 day", due_on="2027-01-04"),
    build_case(
        "overdue-and-recurring",
        "overdue by 1 day; again Mon Jan 11, in 6 days",
        due_on="2027-01-04",
        next_due_on="2027-01-11",
    ),
    build_case("due-today", "Tue Jan 5, today", due_on="2027-01-05"),
    build_case("due-in-1-day", "Wed Jan 6, tomorrow", due_on="2027-01-06"),
    build_case("due-in-2-days", "Thu Jan 7, in 2 days", due_on="2027-01-07"),
    build_case("due-in-180-days-omits-year", "Sun Jul 4, in 180 days", due_on="2027-07-04"),
    build_case("due-in-181-days-includes-year", "Mon Jul 5, 2027, in 181 days", due_on="2027-07-05"),
    build_case("due-date-replaces-age", "Tue Jan 5, today", due_on="2027-01-05", created_on="2026-12-29"),
    build_case("undated-first-seen-today", ""),
    build_case("undated-created-today", "", created_on="2027-01-05"),
    build_case("undated-open-1-day", "open 1 day", first_seen_on="2027-01-04"),
    build_case("undated-open-7-days", "open 7 days", created_on="2026-12-29"),
]

ACTION_CASES = [
    build_case("waiting", "Chase Pay rent: waiting 7 days", kind="waiting", created_on="2026-12-29"),
    build_case("waiting-overdue", "Chase Pay rent: waiting (overdue by 1 day)", kind="waiting", due_on="2027-01-04"),
    build_case("decision-first-seen-today", "Decide on Pay rent: undecided", kind="decision"),
    build_case("decision-open-1-day", "Decide on Pay rent: open 1 day", kind="decision", created_on="2027-01-04"),
    build_case("decision-due-today", "Decide on Pay rent: Tue Jan 5, today", kind="decision", due_on="2027-01-05"),
    build_case("overdue", "Pay rent: overdue by 1 day", due_on="2027-01-04"),
    build_case("due-today", "Pay rent: due Tue Jan 5, today", due_on="2027-01-05"),
    build_case(
        "branch-1-commit",
        "Push fix: 1 commit only on this machine",
        kind="branch",
        text="Push fix",
        commit_count=1,
        updated_at=UPDATED_YESTERDAY,
    ),
    build_case(
        "branch-2-commits",
        "Push fix: 2 commits only on this machine",
        kind="branch",
        text="Push fix",
        commit_count=2,
        updated_at=UPDATED_YESTERDAY,
    ),
    build_session_case("due-date-precedes-rule", "Pay rent: due Wed Jan 6, tomorrow", rule="test", due_on="2027-01-06"),
    build_session_case("model", "Pay rent: open since Mon Jan 4", rule="model", created_on="2027-01-04"),
    build_session_case("commitment", "Pay rent: you committed to it on Tue Jan 5", "commitment", is_commitment=True),
    build_session_case("failed-test", "Pay rent: failing since Tue Jan 5", rule="test"),
    build_session_case("interruption", "Pay rent: cut short on Tue Jan 5", rule="interruption"),
    build_session_case("api-error", "Pay rent: stopped by an API error on Tue Jan 5", rule="error"),
    build_session_case("plan", "Pay rent: waiting for you since Tue Jan 5", "decision", kind="decision", rule="plan"),
    build_session_case(
        "question",
        "Answer “Pay rent?”: unanswered since Tue Jan 5",
        "decision",
        kind="decision",
        rule="question",
        text="Pay rent?",
    ),
    build_session_case("waiting", "Chase Pay rent: waiting 1 day", "waiting", kind="waiting", created_on="2027-01-04"),
    build_case("report-task", "Pay rent: left open on Mon Jan 4", updated_at=UPDATED_YESTERDAY),
    build_case("commitment", "Pay rent: promised on Mon Jan 4", updated_at=UPDATED_YESTERDAY, is_commitment=True),
    build_case("note-with-label", "Pay rent: listed under Now", label="Now"),
    build_case("note-without-label", "Pay rent: in your notes"),
    build_case("trailing-period-is-removed", "Pay rent: in your notes", text="Pay rent."),
    build_case("140-characters-are-kept", "x" * 140 + ": in your notes", text="x" * 140),
    build_case("141-characters-are-truncated", "x" * 139 + "…: in your notes", text="x" * 141),
]


@pytest.mark.parametrize("fields, expected", URGENCY_CASES)
def test_urgency_score(fields, expected):
    assert rank_item(fields)["urgency"] == expected


@pytest.mark.parametrize("fields, expected", TIMING_CASES)
def test_timing_text(fields, expected):
    assert rank_item(fields)["timing"] == expected


@pytest.mark.parametrize("fields, expected", ACTION_CASES)
def test_action_text(fields, expected):
    assert rank_item(fields)["action"] == expected


@pytest.mark.parametrize(
    ("fact_type", "fields", "expected"),
    [
        (ReviewRequest, {"is_blocking": True}, 88),
        (ReviewRequest, {}, 30),
        (ReviewRequest, {"is_blocking": True, "updated_on": date(2026, 12, 22)}, 88),
        (ReviewRequest, {"is_blocking": True, "updated_on": date(2026, 12, 21)}, 15),
        (PullRequest, {"status": "failing"}, 87),
        (PullRequest, {"status": "approved"}, 68),
        (PullRequest, {"created_on": date(2026, 12, 30)}, 5),
        (PullRequest, {"created_on": date(2026, 12, 29)}, 40),
        (AssignedIssue, {}, 10),
    ],
)
def test_urgency_score_of_forge_item(fact_type, fields, expected):
    assert compute_urgency(build_item(build_fact(fact_type, **fields)), date.fromisoformat(TODAY)) == expected


def test_active_items_are_most_urgent_first_and_omit_collapsed_ones():
    today = date.fromisoformat(TODAY)
    undated, due = build_item(build_fact(Task, "Undated")), build_item(build_fact(Task, "Due", due_on=today))
    collapsed = build_item(build_fact(Task, "Collapsed"), is_collapsed=True)
    assert rank_active_items([undated, collapsed, due], today) == [due, undated]
