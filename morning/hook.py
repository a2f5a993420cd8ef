"""The SessionStart hook. It prints the payload that publishing prepared, and usually imports nothing slow.

Each line of the payload file is a field name, an item id or nothing, and a value, separated by tabs. Values are
JSON-escaped, so the reply is built by concatenation. A line is dropped once its item is closed.
Paths are in hexadecimal, so that comparing or decoding one needs no JSON parser.
"""

import os
import time
lazy import json
lazy import tomllib
lazy from datetime import datetime

from morning.core.paths import get_config_path, get_state_path

PAYLOAD_FILE = "hook-payload.tsv"
CLOSED_IDS_FILE = "closed.txt"  # The ids marked done or snoozed since the payload was written.
REOPENED_PREFIX = "!"  # In that file, it marks an id that was reopened although its box is still checked.
FAILURE_FILE = "trouble.txt"  # Why the last run did not publish.
_LAST_GREETING_FILE = "greeted.txt"  # The date and status, then the field of each project that has had its context.
_MAX_FILE_BYTES = 5_000_000
_ID_LENGTH = 6
_NOTICE_PREFACE = "A notice for the user, who may not have seen it. Mention it briefly in your first reply. "
_RUN_GRACE_SECONDS = 15 * 60  # A run that is due takes a few minutes.


def run_hook() -> None:
    is_headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    if is_headless or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0":
        return
    try:
        _print_greeting()
    except Exception:  # No failure here justifies an error in the user's session.
        return


def _read_optional_file(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(_MAX_FILE_BYTES).decode(errors="replace")
    except OSError:
        return ""


def _compute_checksum(value: object) -> str:
    return str(int.from_bytes(repr(value).encode()) % 1_000_000_007)


def _compute_visibility_checksum(exclude: object, opt_ins: list[str]) -> str:
    return _compute_checksum((exclude, *sorted(opt_ins)) if opt_ins else exclude)


def _compute_exclude_checksum(config_text: str) -> str:
    try:
        settings = tomllib.loads(config_text.removeprefix("\ufeff"))
        sessions = settings.get("sessions", {})
        opt_ins = [*(name for name, value in sessions.items() if value is True), *sessions.get("directories", [])]
        return _compute_visibility_checksum(settings.get("exclude", []), opt_ins)
    except ValueError, AttributeError, TypeError:
        return "unknown"


def compute_config_checksums(exclude: list[str], opt_ins: list[str]) -> tuple[str, str]:
    """Return checksums of the config file and of the arguments. The first is "" if the file now has other values."""
    config_text = _read_optional_file(get_config_path())
    exclude_checksum = _compute_visibility_checksum(exclude, opt_ins)
    is_unchanged = _compute_exclude_checksum(config_text) == exclude_checksum
    return _compute_checksum(config_text) if is_unchanged else "", exclude_checksum


def read_closed_ids() -> set[str]:
    return set(_read_optional_file(get_state_path(CLOSED_IDS_FILE)).split())


def parse_checked_ids(markdown: str) -> set[str]:
    """Return the last id on each line of `markdown` that has a checked box. `re` is too slow to import here."""
    checked_ids: set[str] = set()
    for line in markdown.split("\n"):
        if line.lstrip(" \t")[:6].lower() in ("- [x] ", "* [x] ", "+ [x] "):
            checked_ids.update(filter(None, [find_item_id(line)]))
    return checked_ids


def find_item_id(line: str) -> str:
    """Return the last id on `line` of a briefing: "(`ID`)", or a workstream's "`morning resume ID`". Else return ""."""
    parts = line.replace("`morning resume ", "(`").split("(`")[1:]
    return "".join([part[:_ID_LENGTH] for part in parts if part.startswith("`", _ID_LENGTH)][-1:])


def encode_path(path: str) -> str:
    return os.fsencode(path).hex()


def format_project_field(directory: str) -> str:
    return f"project {encode_path(directory)}"


def format_branch_field(directory: str, branch: str) -> str:
    return f"branch {encode_path(directory)} {encode_path(branch)}"


def _find_project() -> tuple[str, str]:
    """Return the session's main checkout and branch, as `core.checkout` and git would, without their cost."""
    directory = start = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    while not os.path.exists(dot_git := os.path.join(directory, ".git")):
        directory = os.path.dirname(directory)
        if directory in ("/", os.path.expanduser("~")):
            return start, ""
    git_directory = os.path.join(directory, _read_optional_file(dot_git).removeprefix("gitdir:").strip() or ".git")
    common_directory = os.path.join(git_directory, _read_optional_file(f"{git_directory}/commondir").strip())
    parent, name = os.path.split(os.path.realpath(common_directory))
    branch = _read_optional_file(f"{git_directory}/HEAD").partition("ref: refs/heads/")[2].strip() or "HEAD"
    return parent if name in (".git", ".bare") else directory, branch


class Payload:
    def __init__(self) -> None:
        text = _read_optional_file(get_state_path(PAYLOAD_FILE))
        self._rows = [line.split("\t") for line in text.splitlines()]

    def get_values(self, name: str, closed_ids: set[str] | frozenset[str] = frozenset()) -> list[str]:
        return [value for field, item_id, value in self._rows if field == name and item_id not in closed_ids]

    def get_text(self, name: str, closed_ids: set[str] | frozenset[str] = frozenset()) -> str:
        """Return the concatenated values of the field `name`, still JSON-escaped."""
        return "".join(self.get_values(name, closed_ids))

    def get_workstream(self, directory: str, branch: str, closed_ids: set[str]) -> str:
        """Return the text of the workstream of `branch` or, if it has none, of the project's latest."""
        prefix = format_branch_field(directory, "")
        fields = [field for field, _, _ in self._rows if field.startswith(prefix)]
        own_field = format_branch_field(directory, branch)
        return self.get_text(own_field if own_field in fields else "".join(fields[:1]), closed_ids)

    def read_checked_ids(self) -> set[str]:
        path = os.fsdecode(bytes.fromhex(self.get_text("briefing_path")))
        return parse_checked_ids(_read_optional_file(path))

    def matches_exclusions(self) -> bool:
        """Return False if `exclude` or an agent's switch has changed: the payload may then name what is hidden."""
        config_text = _read_optional_file(get_config_path())
        if self.get_text("config_checksum") == _compute_checksum(config_text):  # This avoids parsing the config.
            return True
        return self.get_text("exclude_checksum") == _compute_exclude_checksum(config_text)


def remove_work_from_payload(text: str) -> str:
    """Return the payload `text` without the lines that describe the user's work."""
    prefixes = ("branch ", "project ", "context\t", "first_action\t")
    return "".join(line for line in text.splitlines(keepends=True) if not line.startswith(prefixes))


def _escape_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _print_greeting() -> None:
    reference_time = os.environ.get("REFERENCE_TIME")
    now = datetime.fromisoformat(reference_time).timestamp() if reference_time else time.time()
    today, payload = time.strftime("%Y-%m-%d", time.localtime(now)), Payload()
    failure = _read_optional_file(get_state_path(FAILURE_FILE))
    if payload.get_text("date") == today:
        status = "fresh"
    elif failure or now > float(payload.get_text("next_run_at") or 0) + _RUN_GRACE_SECONDS:
        status = "late"
    else:
        status = "early"
    # Each status is announced once a day, so a briefing that arrives after a warning is still announced.
    greeted = _read_optional_file(get_state_path(_LAST_GREETING_FILE)).splitlines()
    if is_first := greeted[:1] != [f"{today} {status}"]:
        greeted = [f"{today} {status}"]
    directory, branch = _find_project()
    project_field = format_project_field(directory)
    is_new_project = project_field not in greeted and payload.get_values(project_field) and payload.matches_exclusions()
    if not (is_first or is_new_project):
        return
    closed_ids = read_closed_ids()
    closed_ids |= {item_id for item_id in payload.read_checked_ids() if REOPENED_PREFIX + item_id not in closed_ids}
    message, context = _format_announcement(payload, status, failure, closed_ids) if is_first else ("", "")
    if is_new_project:
        greeted.append(project_field)
        parts = (
            context,
            payload.get_text(project_field, closed_ids) + payload.get_workstream(directory, branch, closed_ids),
        )
        context = "\\n\\n".join(filter(None, parts))
    os.makedirs(get_state_path(), mode=0o700, exist_ok=True)
    with open(os.open(get_state_path(_LAST_GREETING_FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write("\n".join(greeted).encode())
    print(_format_reply(message, context))


def _format_announcement(payload: Payload, status: str, failure: str, closed_ids: set[str]) -> tuple[str, str]:
    """Return the JSON-escaped message for the user and the context for Claude of the day's first session."""
    if status != "fresh":
        message = _format_stale_message(payload, failure, is_late=status == "late")
        # The cause of a failure can quote another program, so Claude gets only the fact.
        notice = _format_stale_message(payload, failure and "The last run did not finish.", is_late=status == "late")
        return _escape_json(message), _escape_json(f"{_NOTICE_PREFACE}{notice}")
    if not payload.matches_exclusions():
        message = 'Your settings have changed: say "good morning" for a new briefing.'
        return _escape_json(message), _escape_json(f"{_NOTICE_PREFACE}morning: {message}")
    message = payload.get_text("message") + "".join(payload.get_values("first_action", closed_ids)[:1])
    return message, payload.get_text("context", closed_ids) or _NOTICE_PREFACE + payload.get_text("message")


def _format_reply(message: str, context: str) -> str:
    """Return the hook's JSON reply. `message` and `context` are already JSON-escaped."""
    output = f'"hookSpecificOutput": {{"hookEventName": "SessionStart", "additionalContext": "{context}"}}'
    return f'{{"systemMessage": "{message}", {output}}}' if message else f"{{{output}}}"


def _format_stale_message(payload: Payload, failure: str, *, is_late: bool) -> str:
    day, next_run = payload.get_text("date"), payload.get_text("next_run_label")
    if failure:
        reason = f"{failure} Run `morning doctor`."
    elif not is_late:
        reason = f'The next is due {next_run}; say "good morning" for one now.'
    elif day:
        reason = f"The job due {next_run} has not run. Run `morning doctor`."
    else:
        reason = 'Say "good morning" to make one.'
    if day:
        summary = f"Your briefing is stale: the latest is from {day}."
    elif os.path.exists(get_state_path("state.db")):  # An earlier version may have written one.
        summary = "This version has no briefing yet."
    else:
        summary = "There is no briefing yet."
    return f"morning: {summary} {reason}"
