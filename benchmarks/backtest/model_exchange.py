"""Runs a command whose model calls are exchanged through files: model_exchange DIRECTORY CLAUDE COMMAND...

Each request is written to DIRECTORY/request-N.txt, with its system prompt and schema in request-N.system.txt.
The call blocks until DIRECTORY/reply-N.json holds the input of the StructuredOutput tool. Existing replies are reused.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from support.messages_api import MessagesAPI, Reply

# `morning` passes API timeouts in --settings that are too short for a manually written reply.
CLAUDE_WRAPPER = """#!{python}
import json, os, sys
if "--settings" in sys.argv:
    index = sys.argv.index("--settings") + 1
    settings = json.loads(sys.argv[index])
    names = "API_TIMEOUT_MS", "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS", "CLAUDE_STREAM_IDLE_TIMEOUT_MS"
    settings.setdefault("env", {{}}).update(dict.fromkeys(names, "3600000"))
    sys.argv[index] = json.dumps(settings)
os.execv({claude!r}, sys.argv)
"""


def exchange_request(directory: Path, request_numbers: dict[str, int], request: dict[str, Any]) -> Reply:
    """Write `request` to `directory` and wait for its reply. A retried request keeps its number."""
    contents = [message["content"] for message in request["messages"] if message["role"] == "user"]
    block_lists = [[{"text": content}] if isinstance(content, str) else content for content in contents]
    texts = [block.get("text") or f"Rejected: {block['content']}" for blocks in block_lists for block in blocks]
    prompt = "\n\n".join(text for text in texts if not text.startswith("<system-reminder>"))
    number = request_numbers.setdefault(prompt, len(request_numbers) + 1)
    system_prompt = f"{request['system'][-1]['text']}\n\n{json.dumps(request['tools'])}\n"
    (directory / f"request-{number}.system.txt").write_text(system_prompt)
    (directory / f"request-{number}.txt").write_text(f"{prompt}\n")
    while True:
        with suppress(FileNotFoundError, ValueError):  # The reply is absent or partially written.
            return Reply(tool="StructuredOutput", input=json.loads((directory / f"reply-{number}.json").read_text()))
        time.sleep(0.2)


def main() -> int:
    directory, claude, *command = sys.argv[1:]
    wrapper = Path.home() / "bin/claude"
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(CLAUDE_WRAPPER.format(python=sys.executable, claude=claude))
    wrapper.chmod(0o755)
    request_numbers: dict[str, int] = {}
    with MessagesAPI(lambda request: exchange_request(Path(directory), request_numbers, request)) as api:
        return subprocess.call(command, env=os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "dummy"})


if __name__ == "__main__":
    sys.exit(main())
