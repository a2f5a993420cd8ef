"""Builders for Claude Code transcript records."""

import io
import json
import math

from morning.core.session_digest import ParserState, SessionDigest
from morning.sessions.agents.claude import TranscriptParser


def build_prompt(text, **fields):
    return {"type": "user", "message": {"role": "user", "content": text}, "origin": {"kind": "human"}, **fields}


def build_answer(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def build_todos(**statuses):
    """Build a TodoWrite call. Each keyword is a to-do's text, with underscores for spaces."""
    todos = [{"content": name.replace("_", " "), "status": status} for name, status in statuses.items()]
    block = {"type": "tool_use", "name": "TodoWrite", "input": {"todos": todos}}
    return {"type": "assistant", "message": {"content": [block]}}


def build_tool_call(name, call_id="call-1", **arguments):
    block = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
    return {"type": "assistant", "message": {"content": [block], "stop_reason": "tool_use"}}


def build_tool_result(output, call_id="call-1", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error}
    return {"type": "user", "message": {"role": "user", "content": [block]}, **fields}


def build_shell_command(command, output, is_error=False):
    """Build a Bash call and its result."""
    return [build_tool_call("Bash", command=command), build_tool_result(output, is_error=is_error)]


def build_interruption():
    return {"type": "user", "message": {"content": [{"type": "text", "text": "[Request interrupted by user]"}]}}


def encode_records(records, **fields):
    defaults = {"cwd": "/code/api", "timestamp": "2027-01-04T15:00:00Z"} | fields
    records = [build_prompt(record) if isinstance(record, str) else record for record in records]
    lines = (json.dumps(defaults | {"uuid": f"u{index}"} | record) for index, record in enumerate(records))
    return "".join(f"{line}\n" for line in lines).encode()


def parse_bytes(content, digest=None):
    digest = digest or SessionDigest(path="", session_id="", parser_state=ParserState(), main_checkout="/code/api")
    TranscriptParser(digest, math.inf, lambda path: "acme" in path).parse_stream(io.BytesIO(content))
    return digest


def parse_records(records, **fields):
    return parse_bytes(encode_records(records, **fields))
