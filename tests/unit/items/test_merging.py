"""Table tests for merging the occurrences of an open item, and for `done` and `snooze` overrides."""

from datetime import date

import pytest
from support.builders import build_fact, build_open_item_fact, parse_timestamp

from morning.core.facts import Priority, Task, UncommittedChanges
from morning.core.project import Project
from morning.items.merging import merge_occurrences, select_unchecked
from morning.items.overrides import is_done, is_snoozed
from morning.items.tables import ItemOccurrence, ItemOverride

TODAY = date(2027, 1, 5)


def build_occurrence(
    *,
    key="rent",
    kind="task",
    text="Pay rent",
    due_on=None,
    created_on=None,
    updated_at=None,
    priority="next",
    is_checked=False,
    project="",
    first_seen_on="2027-01-01",
    last_changed_on="2027-01-01",
    removed_on=None,
):
    """Build one occurrence from ISO 8601 strings. Those from sessions, reports and branches have `updated_at`."""
    common_fields = {"key": key, "text": text, "project": Project(project)}
    if kind == "uncommitted":
        fact = UncommittedChanges(
            **common_fields, is_untrusted=False, file_names=(), modified_at=parse_timestamp(updated_at)
        )
    else:
        fact = build_open_item_fact(
            kind,
            **common_fields,
            due_on=parse_date(due_on),
            created_on=parse_date(created_on),
            recorded_at=parse_timestamp(updated_at),
            priority=Priority[priority.upper()],
            **({} if kind == "branch" else {"is_checked": is_checked}),
        )
    return ItemOccurrence(fact, parse_date(first_seen_on), parse_date(last_changed_on), parse_date(removed_on))


def build_override(*, state, effective_on, due_on=None, updated_at=None, done_through=None):
    """Build an override. `effective_on` is the date of the command or, for a snooze, its end date."""
    return ItemOverride(
        "rent",
        state,
        effective_on=parse_date(effective_on),
        due_on=parse_date(due_on),
        recorded_at=parse_timestamp(updated_at),
        done_through=parse_date(done_through),
    )


def evaluate_merge(occurrence_fields, override_fields=None):
    """Return all results as plain values. The override applies to the key "rent"."""
    occurrences = [build_occurrence(**fields) for fields in occurrence_fields]
    override = override_fields and build_override(**override_fields)
    open_occurrences = select_unchecked([occurrence for occurrence in occurrences if not occurrence.removed_on])
    return {
        "open_indexes": [index for index, occurrence in enumerate(occurrences) if occurrence in open_occurrences],
        "is_closed": override and is_done(occurrences[0].fact, override),
        "is_hidden": override and is_snoozed(occurrences[0].fact, override, TODAY),
        "items": [
            {
                "key": item.fact.key,
                "kind": item.fact.kind,
                "text": item.fact.text,
                "priority": Priority(item.fact.priority).name.lower(),
                "state": item.state,
                "due_on": format_date(item.fact.due_on),
                "next_due_on": format_date(item.next_due_on),
                "created_on": format_date(item.opened_on),
                "last_changed_on": format_date(item.last_changed_on),
            }
            for item in merge_occurrences(occurrences, {"rent": override} if override else {}, TODAY)
        ],
    }


def parse_date(text):
    return text and date.fromisoformat(text)


def format_date(value):
    return value and value.isoformat()


def build_cases(rows):
    """Convert rows of (ID, *arguments) to pytest parameters."""
    return [pytest.param(*arguments, id=case_id) for case_id, *arguments in rows]


REPORTED = {"updated_at": "2027-01-03T12:00"}
CHECKED_LATER = {"is_checked": True, "updated_at": "2027-01-04T12:00"}
DONE = {"state": "done", "effective_on": "2027-01-03"}
SNOOZED = {"state": "snoozed", "effective_on": "2027-01-10"}
REOPENED = {"state": "open", "effective_on": "2027-01-03"}

# ID, occurrences, indexes of the occurrences that remain open.
CHECKBOX_CASES = [
    ("unchecked", [{}, REPORTED], [0, 1]),
    ("checked", [{"is_checked": True}], []),
    ("later-check-does-not-close-note", [{}, CHECKED_LATER], [0]),
    ("later-check-closes-report-item", [REPORTED, CHECKED_LATER], []),
    ("check-1-minute-later", [REPORTED, {"is_checked": True, "updated_at": "2027-01-03T12:01"}], []),
    ("check-at-same-time", [REPORTED, {"is_checked": True, "updated_at": "2027-01-03T12:00"}], [0]),
    ("check-1-minute-earlier", [REPORTED, {"is_checked": True, "updated_at": "2027-01-03T11:59"}], [0]),
    ("note-checked-next-day", [REPORTED, {"is_checked": True, "last_changed_on": "2027-01-04"}], []),
    ("note-checked-same-day", [REPORTED, {"is_checked": True, "last_changed_on": "2027-01-03"}], [0]),
    ("latest-check-applies", [REPORTED, CHECKED_LATER, {"is_checked": True, "updated_at": "2027-01-02T12:00"}], []),
    ("check-in-same-project", [REPORTED | {"project": "api"}, CHECKED_LATER | {"project": "api"}], []),
    ("check-in-other-project", [REPORTED | {"project": "api"}, CHECKED_LATER | {"project": "site"}], [0]),
    ("check-without-project", [REPORTED | {"project": "api"}, CHECKED_LATER], []),
    ("item-without-project", [REPORTED, CHECKED_LATER | {"project": "site"}], []),
]

# ID, override, occurrence, whether the override closes the occurrence.
CLOSE_CASES = [
    ("undated", DONE, {}, True),
    ("created-on-done-date", DONE, {"created_on": "2027-01-03"}, True),
    ("created-after-done-date", DONE, {"created_on": "2027-01-04"}, False),
    ("due-on-done-date", DONE, {"due_on": "2027-01-03"}, True),
    ("due-after-done-date", DONE, {"due_on": "2027-01-04"}, False),
    ("earlier-due-date", DONE | {"due_on": "2027-01-08"}, {"due_on": "2027-01-07"}, True),
    ("same-due-date", DONE | {"due_on": "2027-01-08"}, {"due_on": "2027-01-08"}, True),
    ("later-due-date", DONE | {"due_on": "2027-01-08"}, {"due_on": "2027-01-09"}, False),
    ("later-due-date-before-done-date", DONE | {"due_on": "2027-01-01"}, {"due_on": "2027-01-02"}, False),
    ("branch-unchanged", DONE | REPORTED, {"kind": "branch", "updated_at": "2027-01-03T12:00"}, True),
    ("branch-with-new-commit", DONE | REPORTED, {"kind": "branch", "updated_at": "2027-01-03T12:01"}, False),
    ("snoozed", SNOOZED, {"due_on": "2027-01-01"}, False),
    ("reopened", REOPENED, {}, False),
    ("snoozed-due-on-done-through", SNOOZED | {"done_through": "2027-01-01"}, {"due_on": "2027-01-01"}, True),
    ("snoozed-due-after-done-through", SNOOZED | {"done_through": "2027-01-01"}, {"due_on": "2027-01-02"}, False),
    ("snoozed-undated-with-done-through", SNOOZED | {"done_through": "2027-01-01"}, {}, False),
]

# ID, override, occurrence, whether the override hides the occurrence.
HIDE_CASES = [
    ("snooze-ends-tomorrow", SNOOZED | {"effective_on": "2027-01-06"}, {}, True),
    ("snooze-ends-today", SNOOZED | {"effective_on": "2027-01-05"}, {}, False),
    ("unchanged-due-date-during-snooze", SNOOZED | {"due_on": "2027-01-08"}, {"due_on": "2027-01-08"}, True),
    ("changed-due-date-during-snooze", SNOOZED | {"due_on": "2027-01-08"}, {"due_on": "2027-01-09"}, False),
    ("added-due-date-during-snooze", SNOOZED, {"due_on": "2027-01-09"}, False),
    ("added-due-date-on-snooze-end", SNOOZED, {"due_on": "2027-01-10"}, True),
    ("removed-due-date", SNOOZED | {"due_on": "2027-01-08"}, {}, True),
    ("done", DONE | {"effective_on": "2027-01-10"}, {}, False),
    ("reopened", REOPENED | {"effective_on": "2027-01-10"}, {}, False),
]

# ID, occurrences, override, expected fields of each merged item.
MERGE_CASES = [
    ("no-occurrences", [], None, []),
    ("removed", [{"removed_on": "2027-01-04"}], None, []),
    ("checked", [{"is_checked": True}], DONE, []),
    ("removed-check-is-ignored", [REPORTED, CHECKED_LATER | {"removed_on": "2027-01-05"}], None, [{"state": "open"}]),
    ("grouped-by-key", [{"key": "b"}, {"key": "a"}, {"key": "b"}], None, [{"key": "b"}, {"key": "a"}]),
    ("override-applies-to-its-key", [{}, {"key": "tax"}], DONE, [{"state": "done"}, {"state": "open"}]),
    # Selection of the primary occurrence.
    ("dated-precedes-undated", [{"kind": "deadline"}, {"due_on": "2027-02-01"}], None, [{"kind": "task"}]),
    ("earliest-due-date", [{"due_on": "2027-02-01"}, {"due_on": "2027-01-08"}], None, [{"due_on": "2027-01-08"}]),
    ("deadline-precedes-decision", [{"kind": "decision"}, {"kind": "deadline"}], None, [{"kind": "deadline"}]),
    ("decision-precedes-waiting", [{"kind": "waiting"}, {"kind": "decision"}], None, [{"kind": "decision"}]),
    ("waiting-precedes-branch", [{"kind": "branch"}, {"kind": "waiting"}], None, [{"kind": "waiting"}]),
    ("branch-precedes-task", [{"priority": "today"}, {"kind": "branch"}], None, [{"kind": "branch"}]),
    ("priority-precedes-timestamp", [REPORTED, {"text": "B", "priority": "now"}], None, [{"text": "B"}]),
    ("latest-timestamp", [REPORTED, {"text": "B", "updated_at": "2027-01-04T12:00"}], None, [{"text": "B"}]),
    ("tie-selects-first", [{"text": "A"}, {"text": "B"}], None, [{"text": "A"}]),
    # Aggregated fields.
    (
        "highest-priority",
        [{"kind": "deadline"}, {"priority": "today"}],
        None,
        [{"kind": "deadline", "priority": "today"}],
    ),
    ("earliest-first-seen-date", [{}, {"first_seen_on": "2026-12-01"}], None, [{"created_on": "2026-12-01"}]),
    ("creation-date-replaces-first-seen-date", [{"created_on": "2027-01-03"}], None, [{"created_on": "2027-01-03"}]),
    ("future-creation-date-is-clamped", [{"created_on": "2027-01-06"}], None, [{"created_on": "2027-01-05"}]),
    ("latest-change", [{}, {"last_changed_on": "2027-01-04"}], None, [{"last_changed_on": "2027-01-04"}]),
    (
        "checked-change-is-ignored",
        [{}, {"is_checked": True, "last_changed_on": "2027-01-04"}],
        None,
        [{"last_changed_on": "2027-01-01"}],
    ),
    # Recurring items.
    (
        "overdue-recurs-today",
        [{"due_on": "2027-01-04"}, {"due_on": "2027-02-01"}, {"due_on": "2027-01-05"}],
        None,
        [{"due_on": "2027-01-04", "next_due_on": "2027-01-05"}],
    ),
    ("all-overdue", [{"due_on": "2027-01-03"}, {"due_on": "2027-01-04"}, {}], None, [{"next_due_on": None}]),
    ("due-today-has-no-next-date", [{"due_on": "2027-01-05"}, {"due_on": "2027-02-01"}], None, [{"next_due_on": None}]),
    # Overrides.
    ("done-keeps-fields", [{"due_on": "2027-01-02"}], DONE, [{"state": "done", "due_on": "2027-01-02"}]),
    (
        "done-closes-only-current-occurrence",
        [
            {"due_on": "2027-01-02", "priority": "today", "last_changed_on": "2027-01-04"},
            {"due_on": "2027-02-02", "first_seen_on": "2027-01-02"},
        ],
        DONE | {"due_on": "2027-01-02"},
        [
            {
                "state": "open",
                "due_on": "2027-02-02",
                "priority": "next",
                "created_on": "2027-01-02",
                "last_changed_on": "2027-01-04",
            }
        ],
    ),
    ("reopen-counts-as-change", [{}], REOPENED, [{"state": "open", "last_changed_on": "2027-01-03"}]),
    ("active-snooze", [{}], SNOOZED, [{"state": "snoozed", "last_changed_on": "2027-01-05"}]),
    (
        "expired-snooze",
        [{}],
        SNOOZED | {"effective_on": "2027-01-04"},
        [{"state": "open", "last_changed_on": "2027-01-04"}],
    ),
    (
        "snooze-keeps-earlier-occurrence-closed",
        [{"due_on": "2027-01-02"}, {"due_on": "2027-02-02"}],
        SNOOZED | {"due_on": "2027-02-02", "done_through": "2027-01-02"},
        [{"state": "snoozed", "due_on": "2027-02-02"}],
    ),
]


@pytest.mark.parametrize("occurrences, expected", build_cases(CHECKBOX_CASES))
def test_checked_occurrence_closes_only_earlier_timestamped_occurrences(occurrences, expected):
    assert evaluate_merge(occurrences)["open_indexes"] == expected


@pytest.mark.parametrize("override, occurrence, expected", build_cases(CLOSE_CASES))
def test_override_closes_occurrence(override, occurrence, expected):
    assert evaluate_merge([occurrence], override)["is_closed"] is expected


@pytest.mark.parametrize(
    "updated_at, expected", [("2027-01-03T12:00", True), ("2027-01-03T12:01", False)], ids=["unchanged", "modified"]
)
def test_done_closes_uncommitted_changes_until_modified(updated_at, expected):
    # Uncommitted changes are never merged; `removed_on` excludes this occurrence from the merge.
    occurrence = {"kind": "uncommitted", "updated_at": updated_at, "removed_on": "2027-01-05"}
    assert evaluate_merge([occurrence], DONE | REPORTED)["is_closed"] is expected


@pytest.mark.parametrize("override, occurrence, expected", build_cases(HIDE_CASES))
def test_override_hides_occurrence(override, occurrence, expected):
    assert evaluate_merge([occurrence], override)["is_hidden"] is expected


@pytest.mark.parametrize("occurrences, override, expected", build_cases(MERGE_CASES))
def test_merged_item_fields(occurrences, override, expected):
    items = evaluate_merge(occurrences, override)["items"]
    assert len(items) == len(expected)
    for item, expected_fields in zip(items, expected, strict=True):
        assert {name: item[name] for name in expected_fields} == expected_fields


def merge_tasks(*task_fields):
    occurrences = [ItemOccurrence(build_fact(Task, **fields), TODAY, TODAY) for fields in task_fields]
    return merge_occurrences(occurrences, {}, TODAY)


@pytest.mark.parametrize(
    ("fields", "expected_priority", "expected_state"),
    [
        ({"scheduled_on": TODAY}, Priority.TODAY, "open"),
        ({"scheduled_on": date(2027, 1, 6)}, Priority.LATER, "open"),
        ({"scheduled_on": date(2026, 12, 22)}, Priority.NOW, "open"),
        ({"scheduled_on": date(2026, 12, 21)}, Priority.NEXT, "open"),
        ({"starts_on": TODAY}, Priority.NEXT, "open"),
        ({"starts_on": date(2027, 1, 6)}, Priority.NEXT, "snoozed"),
        ({"starts_on": date(2027, 1, 6), "due_on": TODAY}, Priority.NEXT, "open"),
    ],
)
def test_scheduled_date_sets_priority_and_start_date_hides_item(fields, expected_priority, expected_state):
    (item,) = merge_tasks(fields)
    assert (item.fact.priority, item.state) == (expected_priority, expected_state)


@pytest.mark.parametrize(
    ("earlier_fields", "later_fields", "expected"),
    [
        ({"due_on": TODAY}, {}, [(date(2027, 1, 1), TODAY)]),
        ({"due_on": TODAY}, {"due_on": date(2027, 1, 9)}, [(date(2027, 1, 1), date(2027, 1, 9))]),
        ({"due_on": TODAY, "is_checked": True}, {}, [(date(2027, 1, 4), None)]),
        ({}, {"is_checked": True}, []),
    ],
)
def test_latest_daily_copy_inherits_age_and_due_date_until_checked(earlier_fields, later_fields, expected):
    items = merge_tasks(
        earlier_fields | {"daily_note_date": date(2027, 1, 1)}, later_fields | {"daily_note_date": date(2027, 1, 4)}
    )
    assert [(item.opened_on, item.fact.due_on) for item in items] == expected
