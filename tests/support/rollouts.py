"""Builders for Codex CLI rollouts, in both file formats."""

import json
from datetime import UTC, datetime

from msgspec.json import encode

SESSION_ID = "01a2ecb6-4cac-7252-8686-70034efeb059"


START = datetime(2027, 1, 4, 15, tzinfo=UTC).timestamp()
FAILURE_OUTPUT = "FAILED tests/test_fx.py::test_jpy - assert 1\n1 failed in 0.1s\n"
FAILING_TURN = [("prompt", "Fix JPY rounding"), ("command", "pytest", FAILURE_OUTPUT, 1), ("answer", "Rounded.")]


def build_event(event_type, **fields):
    return "event_msg", {"type": event_type, **fields}


def build_item(item_type, **fields):
    return build_event("item_completed", item={"type": item_type, **fields})


def build_call(name, call_id="call", **arguments):
    payload = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return "response_item", payload


def build_output(status, text, call_id="call"):
    output = f"Wall time: 1 seconds\nProcess {status}\nOutput:\n{text}"
    return "response_item", {"type": "function_call_output", "call_id": call_id, "output": output}


def expand_step(step, turn_id, is_paginated):
    """Return the (type, payload) pairs that Codex writes for `step`. Any other step is already such a pair."""
    match step:
        case "prompt", text:
            context = "response_item", {"type": "message", "role": "user", "content": [{"text": "# AGENTS.md"}]}
            return [
                build_event("task_started", turn_id=turn_id),
                context,
                *expand_step(("steer", text), "", is_paginated),
            ]
        case "steer", text if is_paginated:
            return [build_item("UserMessage", content=[{"type": "text", "text": text}])]
        case "steer", text:
            return [build_event("user_message", message=text)]
        case "answer", text:
            item = build_item("AgentMessage", content=[{"type": "Text", "text": text}])
            message = item if is_paginated else build_event("agent_message", message=text)
            return [message, build_event("task_complete", last_agent_message=text)]
        case "edit", path:
            fields = {"changes": {path: {"type": "add"}}, "status": "completed"}
            return [build_item("FileChange", **fields) if is_paginated else build_event("patch_apply_end", **fields)]
        case "command", script, text, exit_code:
            fields = {"command": ["/bin/bash", "-lc", script], "aggregated_output": text, "exit_code": exit_code}
            items = [build_item("CommandExecution", id="call", **fields)] if is_paginated else []
            return [build_call("exec_command", cmd=script), *items, build_output(f"exited with code {exit_code}", text)]
    return [step]


def encode_rollout(steps, is_paginated=True, session_id=SESSION_ID, **metadata):
    defaults = {"id": session_id, "cwd": "/code/api", "source": "vscode", "git": {"branch": "fx"}}
    pairs = [("session_meta", defaults | ({"history_mode": "paginated"} if is_paginated else {}) | metadata)]
    pairs += [*expand_step(step, f"{session_id}-{index}", is_paginated) for index, step in enumerate(steps)]
    return b"".join(
        encode({"timestamp": datetime.fromtimestamp(START + index, UTC), "type": name, "payload": payload}) + b"\n"
        for index, (name, payload) in enumerate(pairs)
    )
