"""What `morning forget` removed, as hashes. They are in `state.db`, so that a rebuilt history respects them."""

from collections.abc import Mapping

from morning.core.project import Project
from morning.core.session_digest import Prompt
from morning.core.text import compute_key
from morning.state.connection import Database, Table

TABLES = (Table("history_tombstones", "key TEXT PRIMARY KEY, forgotten_before REAL NOT NULL"),)


def get_tombstones(database: Database) -> dict[str, float]:
    return dict(database.execute("SELECT key, forgotten_before FROM history_tombstones ORDER BY key"))


def save_tombstones(database: Database, tombstones: Mapping[str, float]) -> None:
    statement = """INSERT INTO history_tombstones VALUES (?, ?)
        ON CONFLICT DO UPDATE SET forgotten_before = max(forgotten_before, excluded.forgotten_before)"""
    database.executemany(statement, tombstones.items())


ALL_PROJECTS_KEY = compute_key("history")


def compute_event_key(event_key: str) -> str:
    return compute_key("history", event_key)


def compute_session_key(session_id: str) -> str:
    return compute_key("history session", session_id)


def compute_project_key(name: str) -> str:
    return compute_key("history project", name.casefold())


def compute_prompt_key(prompt: Prompt) -> str:
    return compute_key("prompt", prompt.id, prompt.timestamp)


def get_forgetting_time(tombstones: Mapping[str, float], project: Project, session_id: str) -> float:
    """Return the timestamp before which `forget` has removed the session `session_id` of `project`, or 0."""
    keys = (
        ALL_PROJECTS_KEY,
        compute_project_key(project.name),
        compute_project_key(project.id),
        compute_session_key(session_id),
    )
    return max(tombstones.get(key, 0) for key in keys)
