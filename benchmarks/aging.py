"""Generate years of state by publishing one briefing per day from synthetic facts."""

import math
import os
import random
import shutil
from datetime import datetime
from unittest.mock import patch

from inputs import DAY, HOUR, NOW, generate_text
from msgspec.structs import replace

from morning.core.config import MonitorConfig
from morning.core.config_file import load_config
from morning.core.facts import ClaudeCodeChange, Commit, SessionActivity, Story, Task
from morning.core.locations import UrlLocation
from morning.core.project import Project
from morning.core.source_records import SourceResult, ignore_progress
from morning.core.text import compute_key
from morning.history.indexing import update_history
from morning.run.lifecycle import run_briefing
from morning.run.schedule import RunOptions


def generate_aged_state(user, day_count, daily_day_count=math.inf):
    """Return a copy of the state directory after `day_count` days. Source collection and the page are mocked.

    Each day adds 20 commits, 4 sessions, 60 stories, 10 changes and 1 task. Days before the last `daily_day_count`
    are collected by one run a week, which is faster.
    """
    rng, pending_timestamps = random.Random(0), []
    feed_key = compute_key(user.settings["news"]["feeds"][0])

    def build_result(source, now):
        def build_facts(fact_type, count, **fields):
            fields["recorded_at" if fact_type is Task else "occurred_at"] = now - 9 * HOUR
            fields["is_untrusted"] = fact_type in (Story, ClaudeCodeChange)
            texts = (generate_text(rng, 8) for _ in range(count))
            return [fact_type(key=compute_key(text), text=text, source=source, **fields) for text in texts]

        story_fields = {
            "summary": generate_text(rng, 40),
            "scope": feed_key,
            "location": UrlLocation("https://old.test/a-story"),
        }
        facts_by_source = {
            "git": build_facts(Commit, 20, project=Project("old")),
            "sessions": build_facts(SessionActivity, 4, project=Project("old")),
            "news": [
                fact
                for _ in range(60)
                for fact in build_facts(Story, 1, url_key=compute_key(rng.random()), **story_fields)
            ],
            "monitor": build_facts(ClaudeCodeChange, 10, origin="1.0.0"),
            "notes": build_facts(Task, 1),
        }
        return SourceResult(facts_by_source.get(source, []))

    async def run_fake_tasks(tasks, on_result):
        for task in tasks:
            results = [build_result(task.name, timestamp) for timestamp in pending_timestamps]
            on_result(task.name, SourceResult([*result.facts for result in results]))

    shutil.rmtree(user.state_directory, ignore_errors=True)
    # The monitor runs only if it has a URL. The mock never fetches it.
    monitor_config = MonitorConfig(changelog="http://127.0.0.1:9/changelog", releases="", pages=())
    with (
        patch.dict(os.environ, user.env),
        patch("morning.run.collection.run_tasks_in_worker", run_fake_tasks),
        patch("morning.run.orchestrator.publish_pages"),
    ):
        config = replace(load_config(), monitor=monitor_config)
        for days_ago in range(day_count, 1, -1):
            now = datetime.fromtimestamp(NOW - days_ago * DAY).astimezone()
            pending_timestamps.append(now.timestamp())
            if days_ago % 7 == 0 or days_ago <= daily_day_count:
                run_briefing(config, now, RunOptions(use_model=False), ignore_progress)
                pending_timestamps.clear()
            if days_ago % 7 == 0:  # `state.db` keeps work events for longer than a week.
                update_history(config, now, ignore_progress)
    return shutil.copytree(user.state_directory, user.home / "aged")
