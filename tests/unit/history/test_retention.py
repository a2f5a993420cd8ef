import pytest

from morning.core.project import Project
from morning.history.records import DocumentContent, HistoryDocument, HistoryEntry, compute_title_key
from morning.history.retention import RetentionPolicy
from morning.state.tombstones import compute_project_key, compute_session_key


def build_content(session_id):
    """Build a document with entries at the timestamps 10, 20, 30 and 40."""
    fields = {"key": "document", "title": "Yen", "project": "api", "directories": ["/code/api"], "is_untrusted": False}
    document = HistoryDocument(session_id=session_id, transcript_path=session_id and "/a.jsonl", **fields)
    return DocumentContent(document, [HistoryEntry(f"entry {time}", "prompt", time, "") for time in (10, 20, 30, 40)])


@pytest.mark.parametrize(
    ("session_id", "tombstones", "expected_times"),
    [
        ("", {}, [20, 30, 40]),
        ("session", {}, [30, 40]),
        ("", {"entry 30": 99}, [20, 40]),
        ("", {"document": 99}, []),
        ("session", {compute_session_key("session"): 99}, []),
        ("fork", {compute_session_key("session"): 99}, [30, 40]),
        ("", {compute_project_key(Project("api", "/code/api").id): 35}, [40]),
        ("", {compute_project_key(Project("api", "/oss/api").id): 35}, [20, 30, 40]),
    ],
)
def test_entry_is_kept_unless_expired_or_forgotten(session_id, tombstones, expected_times):
    entries = RetentionPolicy(20, 30, tombstones).filter_entries(build_content(session_id))
    assert [entry.occurred_at for entry in entries] == expected_times


@pytest.mark.parametrize(("forgotten_at", "expected"), [(15, True), (5, False)])
def test_title_is_forgotten_only_for_a_session_that_started_before(forgotten_at, expected):
    content = build_content("fork")
    policy = RetentionPolicy(0, 0, {compute_title_key(content.document): forgotten_at})
    assert policy.is_title_forgotten(content) is expected
