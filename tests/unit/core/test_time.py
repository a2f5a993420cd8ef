from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from morning.core.time import compute_next_window


@given(st.lists(st.tuples(st.integers(1, 200), st.integers(-11, 13)), min_size=2, max_size=30))
def test_consecutive_windows_have_no_gaps_or_overlaps(steps):
    """Holds for any interval between runs and any time zone change. A same-day rerun replaces that day's window."""
    now = datetime(2027, 1, 5, tzinfo=UTC)
    cursor = None
    windows = []
    for elapsed_hours, utc_offset_hours in steps:
        now = (now + timedelta(hours=elapsed_hours)).astimezone(timezone(timedelta(hours=utc_offset_hours)))
        window = compute_next_window(cursor, now)
        if cursor and cursor.briefing_date == window.briefing_date:
            replaced_window = windows.pop()
            assert window.start == replaced_window.start
        windows.append(window)
        cursor = window
    for previous_window, following_window in pairwise(windows):
        assert previous_window.start < previous_window.end
        assert previous_window.end == following_window.start
    assert windows[-1].end == now.timestamp()
