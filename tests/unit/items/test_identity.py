"""Items with equal text are one loop only within one project or heading, and each keeps its id."""

from datetime import date

import pytest
from support.builders import build_open_item_fact

from morning.core.project import Project
from morning.core.source_records import SourceResult
from morning.items.merging import merge_occurrences
from morning.items.overrides import set_item_state
from morning.items.tables import get_occurrences, get_overrides
from morning.items.tracking import track_open_items

TODAY = date(2027, 1, 5)


def build_task(name, key="text", **fields):
    """Build a task. `name` is "@PROJECT" in a file of its own, or headings joined by "/", or "-" for neither."""
    if name.startswith("@"):
        fields |= {"project": Project(name[1:]), "scope": name}
    else:
        fields |= {"parent_titles": tuple(name.split("/")) if name != "-" else (), "scope": "terrain"}
    return build_open_item_fact("task", key=key, text="Signed contract", source="notes", **fields)


def track_facts(database, facts, today=TODAY):
    track_open_items(database, {"notes": SourceResult(facts=facts)}, today)
    return merge_occurrences(get_occurrences(database), get_overrides(database), today)


@pytest.mark.parametrize(
    "scans",
    [
        # Each scan lists NAME=LOOP. Equal LOOP digits mean equal keys, across all scans.
        ["Acme=1 Globex=2", "Globex=2 Acme=1"],
        ["Acme=1", "Globex=2 Acme=1", "Globex=2", "Acme=1 Globex=2", "Acme=1", "Globex=2"],
        ["Acme=1 Globex=2", "-=2 Acme=1", "Acme=1 Globex=2"],
        ["Acme=1 Globex=2", "Initech=2 Acme=1"],
        ["Acme=1", "", "-=1"],
        ["Acme=1", "", "Globex=2"],
        ["Clients/Acme=1 @acme=1 -=1"],
        ["Acme/Legal=1 Globex/Legal=2"],
        ["@api=1", "@site=2"],
        ["@api=1 -=1", "@site=2 -=1 @api=1"],
        ["-=3 @api=1 @site=2"],
        [" ".join(f"client{index}={index}" for index in range(60))] * 2,
    ],
)
def test_keys_are_distinct_and_stable(database, scans):
    pairs = set()
    for scan in scans:
        expected = [entry.split("=") for entry in scan.split()]
        track_facts(database, [build_task(name) for name, _ in expected])
        keys = [occurrence.fact.key for occurrence in get_occurrences(database) if not occurrence.removed_on]
        pairs |= set(zip((loop for _, loop in expected), keys, strict=True))
    assert len(pairs) == len({loop for loop, _ in pairs}) == len({key for _, key in pairs})


@pytest.mark.parametrize("heading, expected_state", [("Acme Corp", "open"), ("-", "done"), ("Globex", "open")])
def test_done_survives_removed_heading_but_not_renamed_one(database, heading, expected_state):
    [item] = track_facts(database, [build_task("Acme")])
    set_item_state(database, item.fact, "done", TODAY)
    assert [item.state for item in track_facts(database, [build_task(heading)])] == [expected_state]
