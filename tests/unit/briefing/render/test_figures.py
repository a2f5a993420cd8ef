from datetime import date, datetime, timedelta

from morning.briefing.render.figures import build_activity_chart
from morning.core.facts import Commit
from morning.core.project import Project

TODAY = date(2027, 1, 5)


def test_chart_covers_14_days_and_merges_remaining_projects():
    def build_commit(name, age_days):
        occurred_at = (datetime(2027, 1, 5, 12) - timedelta(days=age_days)).timestamp()
        return Commit(key="key", text="", is_untrusted=False, project=Project(name), occurred_at=occurred_at)

    commits = [build_commit(name, 1) for name in "abcdefg"]
    assert build_activity_chart(commits, TODAY) is None
    chart = build_activity_chart([*commits, *(build_commit("g", age_days) for age_days in (0, 14, 15))], TODAY)
    assert [project.name for project in chart.projects] == [*"gabcd", "2 more projects"]
    assert chart.projects[0].daily_counts == [1, *[0] * 12, 1]
    assert chart.projects[-1].commit_count == 2
