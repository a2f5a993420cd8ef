"""`morning add`: appends a line to the reminders note and stores its open item, without starting a worker."""

import os
import re
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from msgspec.structs import replace

from morning.commands.item_states import update_closed_ids
from morning.core.checkout import find_enclosing_checkout
from morning.core.config import Config
from morning.core.errors import READ_ERRORS, MorningError, UsageError, wrap_error
from morning.core.facts import NoteItem, OpenItemFact, is_checked
from morning.core.paths import abbreviate_home
from morning.core.source_records import SourceRequest, SourceResult
from morning.core.text import collapse_whitespace, remove_control_characters, tokenize_text
from morning.core.time import compute_next_window
from morning.items.overrides import is_done, is_done_or_snoozed
from morning.items.tables import ItemOverride, get_item_scopes, get_occurrences, get_overrides, save_override
from morning.items.tracking import track_open_items
from morning.privacy.exclusion import is_excluded, is_path_excluded, require_included_directory
from morning.privacy.redaction import redact_secrets
from morning.privacy.sanitization import sanitize_line, sanitize_record
from morning.run.checkboxes import import_checked_items
from morning.run.page import rewrite_page
from morning.sources.git.discovery import discover_checkouts
from morning.sources.notes.discovery import find_file_ignoring_case, has_placeholder
from morning.sources.notes.note import Note
from morning.sources.notes.reminders import (
    REMINDERS_TITLE,
    format_project_field,
    get_line_number,
    parse_project_field,
    read_reminders,
    resolve_due_date,
)
from morning.state.connection import Database, begin_transaction
from morning.state.database import open_database
from morning.state.source_states import FORMAT_1_ITEMS_STATE, get_reminder_dates, get_source_state, save_reminder_dates
from morning.system.files import append_text, read_text
lazy from morning.sources.notes.format_1_items import convert_format_1_items

_MAX_LINE_LENGTH = 1000
_LINE_END = re.compile(r"\r\n?|\n")
# The positions at which a backslash keeps text from being read as emphasis, a comment, a strikethrough or "(done)".
_ESCAPE_POSITION = re.compile(r"(?i)(?=\*|~~|\b_)|(?<=~)(?=~)|(?<=%)(?=%)|(?<=<)(?=!--|/s>|/del>)|(?<=\(done)(?=\))")


@dataclass(frozen=True)
class AddedReminder:
    fact: OpenItemFact
    warnings: list[str]


def add_reminder(config: Config, now: datetime, text: str, project_name: str | None) -> AddedReminder:
    """Add `text` as an open reminder. A line that the note already has unchecked is reopened, and not repeated."""
    working_directory = require_included_directory(config, "nothing was added")
    window = compute_next_window(None, now)
    request = SourceRequest(config=config, now=now, window=window, history_start=window.start)
    line = _format_line(text, now.date(), config)
    if project := resolve_project_option(request, project_name, working_directory):
        line += f" {sanitize_line(format_project_field(project))}"
    if is_excluded(config, parse_project_field(line)):
        raise UsageError("That project is under `exclude`, so nothing was added.")
    with open_database("write", config) as database:
        import_checked_items(config, database, now.date())  # First, or an old checked box would close it later.
        with begin_transaction(database):  # Its write lock also serialises concurrent appends.
            path, old_text = _read_note_text(config)
            request = replace(request, reminder_dates=get_reminder_dates(database))
            note, items, added = _parse_with_line(Note(path, request, old_text), line)
            warnings = [problem.text for problem in note.problems if f":{get_line_number(added)}: " in problem.message]
            if added.project.name and not added.project.directory:
                warnings.append(f'No known repository is named "{added.project.name}", so only that name was saved.')
            if not old_text.strip() and note.scope in get_item_scopes(database, "notes"):
                warnings.append(f"{abbreviate_home(path)} was missing or empty, so its earlier loops are now closed.")
            if duplicate := next((item for item in items if item is not added and _is_duplicate(item, added)), None):
                note, added = Note(path, request, old_text), duplicate
                items = read_reminders(note)
            else:
                append_text(path, note.text.removeprefix(old_text))
            fact = _store_items(database, note, items, added)
            if fact.text != sanitize_record(added).text:
                warnings.append(f'"{added.text}" is saved, but differs from that loop only in a date, so they are one.')
            _reopen_item(database, fact, now.date())
    update_closed_ids({fact.id}, is_closed=False)
    rewrite_page(config, now)
    return AddedReminder(fact, warnings)


def _format_line(text: str, today: date, config: Config) -> str:
    # Redacted before the lines are joined, because a private key is recognised by its lines.
    text = collapse_whitespace(redact_secrets(remove_control_characters(text)))
    if not tokenize_text(text):
        raise UsageError("TEXT has no words.", 'Write it like: morning add "Send the estimate by Friday"')
    text = _ESCAPE_POSITION.sub(r"\\", sanitize_line(text))
    if len(text) > _MAX_LINE_LENGTH:
        raise UsageError(f"TEXT has {len(text):,} characters, and the limit is {_MAX_LINE_LENGTH:,}.", "Shorten it.")
    return f"- [ ] {resolve_due_date(text, today, config.notes.date_order, is_new=True)[0]}"


def _read_note_text(config: Config) -> tuple[Path, str]:
    """Return the path of the reminders note, and its text or "" if it does not exist."""
    if not config.notes.reminders:
        raise UsageError("Reminders are turned off, so nothing was added.", "Set notes.reminders to a file name.")
    if is_path_excluded(config, path := config.resolve_path(config.notes.reminders)):
        raise UsageError(f"{abbreviate_home(path)} is under `exclude`, so nothing was added.", "Set notes.reminders.")
    try:
        path = find_file_ignoring_case(path, SourceResult())
        return path, read_text(path)
    except FileNotFoundError:
        if has_placeholder(path):  # A new file would replace the synced one, or conflict with it.
            message = f"{abbreviate_home(path)} is only a sync placeholder, so nothing was added."
            raise MorningError(message, "Download it, then repeat the command.") from None
        return path, ""
    except READ_ERRORS as error:
        raise wrap_error("add to", path, error) from error


def _parse_with_line(old: Note, line: str) -> tuple[Note, list[NoteItem], NoteItem]:
    """Return `old` with `line` appended, its items, and the item of `line`.

    A heading is put before `line` if it would otherwise fall under another one, such as Done.
    """
    newline = match[0] if (match := _LINE_END.search(old.text)) else "\n"
    text = old.text + newline if old.text and not old.text.endswith(("\r", "\n")) else old.text
    heading = f"# {REMINDERS_TITLE}{newline * 2}"
    for prefix in (text, text + newline + heading) if text else (heading,):
        note, line_number = Note(old.path, old.request, prefix + line + newline), len(_LINE_END.findall(prefix)) + 1
        items = read_reminders(note)
        added = next((item for item in items if get_line_number(item) == line_number), None)
        if added and not (added.is_checked or added.parent_titles):
            return note, items, added
    raise UsageError(
        f'"{line}" would not be an open task at the end of {abbreviate_home(old.path)}, so nothing was added.',
        "Remove a marker such as @done from TEXT, or close the file's last code block or comment.",
    )


def _is_duplicate(item: NoteItem, added: NoteItem) -> bool:
    first, second = ((fact.key, fact.due_on, fact.project, tokenize_text(fact.text)) for fact in (item, added))
    return first == second and not (item.is_checked or item.parent_titles)


def _store_items(database: Database, note: Note, items: list[NoteItem], added: NoteItem) -> OpenItemFact:
    """Store the `items` of `note` as the notes source would. Return `added` with the key that tracking assigned."""
    included_items = [item for item in items if not is_excluded(note.request.config, item)]
    result = SourceResult(
        facts=[sanitize_record(replace(item, source="notes")) for item in included_items],
        skipped_scopes=[scope for scope in get_item_scopes(database, "notes") if scope != note.scope],
    )
    if get_source_state(database, FORMAT_1_ITEMS_STATE):
        convert_format_1_items(note.request.config, note.request.now, database, result)
    track_open_items(database, {"notes": result}, note.today)
    save_reminder_dates(database, note.reminder_dates or {})
    added = sanitize_record(added)
    facts = [old.fact for old in get_occurrences(database, "notes") if not (old.removed_on or is_checked(old.fact))]
    # Of the lines that share a key and a due date, tracking stores only one.
    equal_facts = (fact for fact in facts if (fact.get_text_key(), fact.due_on) == (added.key, added.due_on))
    return min(equal_facts, key=lambda fact: (fact.location != added.location, fact.scope != added.scope))


def _reopen_item(database: Database, fact: OpenItemFact, today: date) -> None:
    """Cancel an override that hides `fact`. Lines with its text and an earlier due date stay done."""
    override = get_overrides(database).get(fact.key)
    if is_done_or_snoozed(fact, override, today):
        others = (old.fact for old in get_occurrences(database, item_id=fact.id))
        done_dates = (other.due_on for other in others if other.due_on and is_done(other, override))
        done_through = max((day for day in done_dates if day < (fact.due_on or date.max)), default=None)
        save_override(database, ItemOverride(fact.key, "open", today, fact.due_on, done_through=done_through))


def resolve_project_option(request: SourceRequest, name: str | None, working_directory: Path) -> str:
    """Return the main checkout that `name` means, or `name` if none matches. None means that of `working_directory`."""
    checkout = find_enclosing_checkout(working_directory)
    # A repository in the home directory tracks dotfiles.
    current = [checkout.main_directory] if checkout and checkout.directory != Path.home() else []
    if name is None:
        return abbreviate_home(current[0]) if current else ""
    if not (name := name.strip()):
        return ""
    if name.startswith(("/", "~", "./", "../")) or name in (".", ".."):
        if not os.path.isdir(path := os.path.realpath(os.path.expanduser(name))):
            raise UsageError(f"--project {name} is not a directory.")
        return abbreviate_home(path)
    directories = {*current, *discover_checkouts(request, SourceResult())}
    matches = sorted(abbreviate_home(path) for path in directories if path.match(name, case_sensitive=False))
    if len(matches) > 1:
        raise UsageError(f'--project "{name}" matches {" and ".join(matches)}.', "Give one of those paths.")
    return matches[0] if matches else name
