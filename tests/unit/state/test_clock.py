from contextlib import closing
from datetime import date

import pytest

from morning.briefing.tables import BriefingRecord, save_briefing
from morning.state.clock import get_retention_date
from morning.state.connection import connect_to_memory
from morning.state.migrations import migrate_database


@pytest.mark.parametrize(
    "briefing_days, today, expected_day",
    [([], 20, 20), ([1, 2], 9, 9), ([1, 2], 20, 2), ([1, 20, 21], 22, 1), ([1, 20, 21, 22], 23, 23), ([1, 30], 2, 2)],
)
def test_retention_date_follows_jump_only_after_three_briefings(briefing_days, today, expected_day):
    with closing(connect_to_memory()) as database:
        migrate_database(database)
        for day in briefing_days:
            save_briefing(
                database, BriefingRecord(briefing_date=date(2027, 1, day), is_complete=True, fingerprint="", text="")
            )
        assert get_retention_date(database, date(2027, 1, today)) == date(2027, 1, expected_day)
