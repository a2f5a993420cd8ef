"""Reads the checkboxes in a project's `TODO.md` or `TASKS.md`."""

from msgspec import structs

from morning.core.facts import NoteItem, Priority, Task
from morning.core.project import Project
from morning.core.text import compute_key
from morning.sources.notes.parse_context import Note
from morning.sources.notes.priorities_note import read_priorities_note

_MAX_BACKLOG_LENGTH = 10


def read_project_tasks(note: Note, project: Project) -> list[NoteItem]:
    """Return the open tasks in `note`. A backlog longer than `_MAX_BACKLOG_LENGTH` is one item that counts it."""
    planned: list[NoteItem] = []
    backlog: dict[tuple[object, ...], NoteItem] = {}
    for fact in read_priorities_note(note, checkboxes_only=True):
        if not isinstance(fact, NoteItem) or fact.is_checked:
            continue
        if fact.due_on or fact.scheduled_on or fact.priority >= Priority.NOW:
            planned.append(structs.replace(fact, project=project))
        else:
            # The backlog has its own scope, so that its overrides are kept while it is only counted.
            moved = structs.replace(fact, project=project, priority=Priority.LATER, scope=f"{note.scope}/backlog")
            backlog.setdefault((fact.key, fact.parent_titles), Task(**structs.asdict(moved)))
    if len(backlog) <= _MAX_BACKLOG_LENGTH:
        return [*planned, *backlog.values()]
    count = Task(
        key=compute_key("backlog", note.path),
        text=f"{len(backlog):,} undated tasks in {note.path.name}",
        is_untrusted=False,
        project=project,
        location=note.get_location(),
        scope=f"{note.scope}/count",
        priority=Priority.LATER,
    )
    return [*planned, count]
