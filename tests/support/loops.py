"""Reads loops through the command line, and scripts the session analysis."""

import json

from support.transcripts import build_shell_command


def list_loops(user, *arguments, now="2027-01-05T07:00"):
    return {loop["text"]: loop for loop in json.loads(user.run_cli("loops", "--json", *arguments, now=now).stdout)}


def script_analysis(model, **fields):
    """Answer the analysis call with `fields` for its last session."""
    model.script = lambda data: {"sessions": [{"id": data["sessions"][-1]["id"], **fields}]} if "loops" in data else {}


def build_proposal(text, category, quote):
    return {"text": text, "category": category, "quote": quote}


FAILING_RUN = build_shell_command("pytest", "FAILED tests/test_fx.py::test_yen - assert\n1 failed", is_error=True)
