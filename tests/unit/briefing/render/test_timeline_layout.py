import pytest

from morning.briefing.render.figures import Timeline, TimeSlot
from morning.briefing.render.timeline_layout import compute_timeline_layout


@pytest.mark.parametrize(
    "minute_ranges, expected_lanes",
    [
        ([(540, 600), (600, 660)], [0, 0]),
        ([(540, 660), (570, 600), (600, 630), (660, 700)], [0, 1, 1, 0]),
        ([(540, 600)] * 5, [0, 1, 2, 3, 0]),
        ([(0, 1440), (1439, 1439)], [0, 1]),
    ],
)
def test_overlapping_meetings_get_separate_lanes_inside_axis(minute_ranges, expected_lanes):
    layout = compute_timeline_layout(Timeline([TimeSlot("", *minutes) for minutes in minute_ranges], None))
    assert [bar.lane for bar in layout.bars] == expected_lanes
    assert all(0 <= bar.x < bar.x + bar.width <= 100.01 for bar in layout.bars)
