from datetime import date

import pytest
from support.memory import (
    FEEDBACK_FRONT_MATTER,
    build_memory,
)

from morning.memory.staleness import find_stale_entries


@pytest.mark.parametrize(
    "name, text, is_stale",
    [
        ("topic.md", "The audit is due 2026-11-01", True),
        ("topic.md", "**Deadline:** Sun, Nov 1, 2026", True),
        ("topic.md", "The report must be submitted by 2026-11-01", True),
        ("topic.md", "Merge freeze until 2026-11-01", True),
        ("topic.md", "The audit is due 2026-11-10", False),
        ("topic.md", "On 2026-10-01 a missing variable broke the route", False),
        ("topic.md", "On 2026-10-01 we found that the next build will fail", False),
        ("topic.md", "Rows written before 2026-03-01 have no tenant", False),
        ("topic.md", "Slow due to the 2026-10-01 import", False),
        ("topic.md", "The audit was due 2026-11-01", False),
        ("topic.md", "Audit due 2026-11-01, submitted", False),
        ("topic.md", "Audit due 2026-11-01, now 2026-12-01", False),
        ("topic.md", "Write `due 2026-11-01`\n```\ndue 2026-11-01\n```\n~~due 2026-11-01~~", False),
        ("topic.md", "- [x] Migrate\nStatus: done\nSee [the guide](guide.md)", False),
        ("topic.md", f"{FEEDBACK_FRONT_MATTER}Write dates in full: due 2026-11-01", False),
        ("MEMORY.md", "Every check ends as DONE or OPEN", False),
        ("MEMORY.md", "✅ Small commits", False),
        ("MEMORY.md", "<!-- Format:\n- [Title](file.md) — hint -->", False),
        ("MEMORY.md", "- [Gone](gone.md) — hint", True),
        ("MEMORY.md", "- Billing migration — DONE", True),
    ],
)
def test_only_missed_deadline_or_dead_index_entry_is_stale(tmp_path, name, text, is_stale):
    (tmp_path / name).write_text(text)
    entries = find_stale_entries(build_memory(tmp_path, {name: text}), date(2026, 11, 10), None)
    assert len(list(entries)) == is_stale
