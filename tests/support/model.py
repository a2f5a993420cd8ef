"""Run the real Claude Code CLI against a mock Messages API."""

import json
from contextlib import contextmanager
from pathlib import Path

from support.messages_api import MessagesAPI, Reply


def find_claude_binary():
    """Return the path of the binary that `make claude` installs, or None if it is not installed."""
    package_directory = Path(__file__).parents[2] / ".tools/claude/node_modules/@anthropic-ai"
    return min(package_directory.glob("claude-code-*/claude"), default=None)


def build_raw_reply(fields):
    """Return a structured output of exactly `fields`, even if they violate the request's schema."""
    return Reply(tool="StructuredOutput", input=fields)


def get_reply_schema(request):
    """Return the reply schema of `request`, or {} if it has none."""
    return next((tool["input_schema"] for tool in request.get("tools", []) if tool["name"] == "StructuredOutput"), {})


class ScriptedModel:
    """A mock model. `script` maps a request's JSON data to structured output fields, or to a raw `Reply`.

    A required root key that the fields omit is sent as an empty list.
    """

    def __init__(self):
        self.script = lambda data: {}
        self.api = MessagesAPI(self._build_reply)

    @contextmanager
    def serve(self, user):
        with self.api:
            user.env |= {"ANTHROPIC_BASE_URL": self.api.url, "ANTHROPIC_API_KEY": "dummy"}
            yield self

    @staticmethod
    def parse_request_data(request):
        """Return the JSON data embedded in the prompt of `request`, or {} if there is none."""
        contents = [message["content"] for message in request["messages"] if message["role"] == "user"]
        for content in contents:
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("text", "").startswith("The JSON below"):
                    return json.loads(block["text"].partition("\n")[2])
        return {}

    def _build_reply(self, request):
        reply = self.script(self.parse_request_data(request))
        if isinstance(reply, Reply):
            return reply
        return build_raw_reply({key: [] for key in get_reply_schema(request).get("required", [])} | reply)

    def get_request_data(self, key="facts"):
        """Return the JSON data of each request that contains `key`, which identifies the request type."""
        return [data for data in map(self.parse_request_data, self.api.requests) if key in data]

    def dump_requests(self):
        return json.dumps(self.api.requests)
