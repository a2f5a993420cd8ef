"""Normalises the records of Codex's tool calls, whose shape depends on the tool and on the file format."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from morning.sessions.agents.parser import list_mentioned_paths
from morning.sessions.agents.records import Record, decode_record, filter_json_objects, get_object, get_string

_SHELL_TOOLS = ("exec_command", "shell", "shell_command")
_PATCH_PATH = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
# Each command starts in the session's directory, so no later record shows where `cd` went.
_DIRECTORY_ARGUMENT = re.compile(r"""(?<![\w-])(?:cd|pushd|-C) +(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&|)]+))""")
_PROCESS_STATUS = re.compile(
    r"^(?:(?:Process exited with code|Exit code:) (?P<exit_code>-?\d{1,9})"
    r"|Process running with session ID (?P<process_id>\d+))$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Record = field(default_factory=dict)
    command: str = ""  # The script of a shell tool.
    directory: str = ""  # Empty for the session's directory.
    free_text: str = ""  # The input of a tool that takes no JSON: a patch or a program.

    def list_paths(self) -> set[str]:
        """Return the paths that the call may read or write."""
        paths = {*_PATCH_PATH.findall(f"{self.command}\n{self.free_text}"), get_string(self.arguments, "path")}
        texts = [self.command, *(get_string(self.arguments, name) for name in ("chars", "message"))]
        for text in texts if self.name == "apply_patch" else (*texts, self.free_text):
            paths |= list_mentioned_paths(text) | set(map("".join, _DIRECTORY_ARGUMENT.findall(text)))
        return {os.path.expanduser(path) for path in paths if path and path.isprintable()}


@dataclass(frozen=True)
class CommandOutput:
    text: str
    exit_code: int | None  # None if it is still running, or was denied or aborted.
    process_id: str = ""  # Set while it is running.

    def build_tool_result(self, call_id: str) -> Record:
        """Return the `tool_result` block that Claude Code writes for the same outcome."""
        content = f"Exit code {self.exit_code}\n{self.text}" if self.exit_code else self.text
        return {"tool_use_id": call_id, "content": content, "is_error": self.exit_code != 0}


def parse_tool_call(payload: Record) -> ToolCall:
    """Return the call in the `payload` of a `function_call`, `custom_tool_call` or `local_shell_call`."""
    name, action = get_string(payload, "name"), get_object(payload, "action")
    arguments = action or decode_record(get_string(payload, "arguments").encode())
    command = _join_command(arguments.get("cmd") or arguments.get("command")) if action or name in _SHELL_TOOLS else ""
    directory = get_string(arguments, "workdir") or get_string(arguments, "working_directory")
    free_text = get_string(payload, "input") or get_string(arguments, "input")
    return ToolCall(get_string(payload, "call_id"), name, arguments, command, directory, free_text)


def parse_command_item(item: Record) -> tuple[ToolCall, CommandOutput]:
    """Return the call and the output in the `CommandExecution` `item`."""
    directory, exit_code = get_string(item, "cwd"), item.get("exit_code")
    if directory.startswith("file://"):
        directory = unquote(directory.removeprefix("file://"))
    call = ToolCall(get_string(item, "id"), "shell", command=_join_command(item.get("command")), directory=directory)
    return call, CommandOutput(get_string(item, "aggregated_output"), exit_code if isinstance(exit_code, int) else None)


def parse_command_output(text: str) -> CommandOutput:
    """Split `text`, the output of a shell tool, into its status header and what the command printed."""
    header, _, body = text.partition("\nOutput:\n")
    if not (status := _PROCESS_STATUS.search(header)):
        return CommandOutput("", None)
    return CommandOutput(body, int(status["exit_code"]) if status["exit_code"] else None, status["process_id"] or "")


def convert_plan_to_todos(call: ToolCall) -> Record:
    """Return the TodoWrite call that is equivalent to the `update_plan` `call`."""
    steps = filter_json_objects(call.arguments.get("plan"))
    return {"name": "TodoWrite", "input": {"todos": [step | {"content": step.get("step")} for step in steps]}}


def _join_command(command: object) -> str:
    """Return `command`, a script or an argument vector, as a script. That of `bash -c SCRIPT` is SCRIPT."""
    words = [word for word in (command if isinstance(command, list) else [command]) if isinstance(word, str)]
    return words[-1] if words[1:-1] in (["-c"], ["-lc"]) else " ".join(words)
