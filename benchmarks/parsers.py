"""Parser benchmark cases: each pairs a parser with a generator of typical or pathological input, linear in `size`."""

import json
import tempfile
from datetime import date
from pathlib import Path

import inputs
from support.builders import build_note
from support.transcripts import parse_bytes

from morning.core.dates import find_dates
from morning.privacy.redaction import redact_secrets
from morning.sources.monitor import diff
from morning.sources.news import parser
from morning.sources.notes.decisions import read_decision_log
from morning.sources.notes.task_lists import read_priorities_note

PATHOLOGICAL_TEXT = "[*_~(<!-%|due 1/ "


def parse_notes(text):
    with tempfile.NamedTemporaryFile("w", suffix=".md") as file:
        print(text, file=file, flush=True)
        note = build_note(Path(file.name), date.today())
        return [*read_priorities_note(note), *read_decision_log(note)]


def parse_dates(text):
    return find_dates(text, date.today())


def parse_transcript(text):
    return parse_bytes(text.encode())


def build_prompt_line(text):
    return json.dumps({"type": "user", "timestamp": "2027-01-04T12:00:00Z", "message": {"content": text}}) + "\n"


def parse_changelog(text):
    return [entry.key for entry in diff.parse_changelog(text)]


def parse_feed(items):
    return parser.parse_feed(f'<rss version="2.0"><channel>{items}</channel></rss>'.encode(), "https://a.test")


CASES = {
    "Notes": (parse_notes, inputs.generate_notes),
    "Notes, one long row": (parse_notes, lambda size: "## Now\n- " + PATHOLOGICAL_TEXT * 10 * size),
    "Notes, one long paragraph": (parse_notes, lambda size: "## Now\n- a\n" + "due Jan 8 *b\n" * size),
    "Notes, a table": (parse_notes, lambda size: "## Deadlines\n| a | due |\n|-|-|\n" + "| b | Jan 8 |\n" * size),
    "Notes, unclosed comments": (parse_notes, lambda size: "a <!-- b %%\n\n" * size),
    "Dates": (parse_dates, lambda size: "due Jan 8, by 3/4 or Mon " * size),
    "Dates, all digits": (parse_dates, lambda size: "1-2.3/" * 10 * size),
    "Transcript": (parse_transcript, lambda size: build_prompt_line("Fix it") * size),
    "Transcript, unclosed tags": (
        parse_transcript,
        lambda size: build_prompt_line("<ide_a <system-reminder </" * 10 * size),
    ),
    "Changelog": (parse_changelog, lambda size: "## 1.2.3\n- Fixed [a](b)\n" * size),
    "Changelog, one long entry": (parse_changelog, lambda size: "## 1.2.3\n- " + f"{PATHOLOGICAL_TEXT}\n" * 10 * size),
    "Feed": (parse_feed, lambda size: "<item><title>A & b</title></item>" * size),
    "Redaction": (redact_secrets, lambda size: "token: ://key= aB3aB3aB3aB3 " * size),
}
