"""Computes the SVG geometry of a `Timeline`. Horizontal values are percentages, so that text does not scale."""

import math
from dataclasses import dataclass

from morning.briefing.render.figures import MINUTES_PER_DAY, Timeline, TimeSlot

_DEFAULT_START_HOUR = 8
_DEFAULT_END_HOUR = 18
_TICK_HOURS = 2
_MIN_BAR_MINUTES = 10  # A meeting with no duration stays visible.
_MAX_LANES = 4


@dataclass(frozen=True)
class Bar:
    slot: TimeSlot
    x: float
    width: float
    lane: int


@dataclass(frozen=True)
class TimelineLayout:
    bars: list[Bar]
    free_bar: Bar | None
    x_by_hour: dict[int, float]
    lane_count: int
    now_x: float  # Outside 0 to 100 before and after the axis.


def compute_timeline_layout(timeline: Timeline) -> TimelineLayout:
    """Put overlapping meetings in separate lanes, on an axis that covers the working day and every slot."""
    slots = [*timeline.meetings, *filter(None, [timeline.free_block])]
    extents, tick_minutes = list(map(_get_extent, slots)), _TICK_HOURS * 60
    start_hour = min(_DEFAULT_START_HOUR, *(start // tick_minutes * _TICK_HOURS for start, _ in extents))
    end_hour = max(_DEFAULT_END_HOUR, *(math.ceil(end / tick_minutes) * _TICK_HOURS for _, end in extents))

    def compute_x(minute: int) -> float:
        return round((minute / 60 - start_hour) / (end_hour - start_hour) * 100, 2)

    def build_bar(slot: TimeSlot, lane: int) -> Bar:
        left, right = map(compute_x, _get_extent(slot))
        return Bar(slot, left, round(right - left, 2), lane)

    bars, lane_ends = [], [0] * _MAX_LANES
    for slot in timeline.meetings:
        start, end = _get_extent(slot)
        # The first free lane or, with none, the one that is free soonest.
        _, lane = min((max(lane_end, start), index) for index, lane_end in enumerate(lane_ends))
        lane_ends[lane] = max(lane_ends[lane], end)
        bars.append(build_bar(slot, lane))
    return TimelineLayout(
        bars,
        build_bar(timeline.free_block, 0) if timeline.free_block else None,
        {hour: compute_x(hour * 60) for hour in range(start_hour, end_hour + 1, _TICK_HOURS)},
        max(bar.lane for bar in bars) + 1,
        compute_x(timeline.now_minute),
    )


def _get_extent(slot: TimeSlot) -> tuple[int, int]:
    start = min(slot.start_minute, MINUTES_PER_DAY - _MIN_BAR_MINUTES)
    return start, max(slot.end_minute, start + _MIN_BAR_MINUTES)
