"""Measures the tokens and list-price cost of a light day and a heavy day.

    PYTHONPATH=tests .venv/bin/python benchmarks/cost.py

The real CLI sends each request to a local API, which counts four bytes of JSON as a token and returns a scripted reply
of a realistic size. The price of a token is whatever the CLI charges for it in `total_cost_usd`.
"""

import json
import random
import subprocess
import tempfile
from dataclasses import dataclass
from email.utils import format_datetime
from functools import cache
from pathlib import Path

from support.messages_api import Reply, estimate_tokens
from support.model import ScriptedModel, find_claude_binary
from support.transcripts import build_answer, build_tool_call
from support.user import YESTERDAY, User
from support.web import WebServer

from morning.model.budget import encode_prompt_data
from morning.model.call import ISOLATION_ARGUMENTS

PURPOSES_BY_KEY = {"loops": "sessions", "projects": "memory", "changes": "monitor", "facts": "briefing"}
VOCABULARY = [
    "retry",
    "invoice",
    "handler",
    "schema",
    "queue",
    "worker",
    "cache",
    "token",
    "request",
    "response",
    "column",
    "index",
    "migration",
    "export",
    "timeout",
    "the",
    "a",
    "of",
    "to",
    "in",
    "with",
    "and",
    "for",
    "when",
    "after",
    "before",
    "returns",
    "reads",
    "writes",
    "validates",
    "parses",
    "every",
    "missing",
    "empty",
    "new",
]
CACHE_WRITE_FACTOR = 1.25  # Of the input price, for a five-minute cache entry.
RANDOM = random.Random(1)


@dataclass(frozen=True)
class Day:
    name: str
    project_count: int
    session_count: int
    turn_count: int
    memory_line_count: int
    commit_count: int
    change_count: int
    story_count: int


DAYS = (Day("Light", 1, 3, 4, 20, 4, 0, 8), Day("Heavy", 5, 25, 16, 150, 40, 60, 60))


def generate_text(word_count):
    return " ".join(RANDOM.choices(VOCABULARY, k=word_count)).capitalize() + "."


def write_inputs(user, web, day):
    changelog = "## 2.1.1\n- Added a flag\n"
    user.configure(monitor={"changelog": web.add_route("/changelog", changelog)})
    user.run_without_model(now="2027-01-04T07:00")
    if day.change_count:
        changes = "".join(f"- Added {generate_text(22)}\n" for _ in range(day.change_count))
        web.add_route("/changelog", f"## 2.1.2\n{changes}\n{changelog}")
    published_at = format_datetime(user.parse_time(YESTERDAY))
    stories = "".join(
        f"<item><title>{generate_text(9)}</title><link>https://site{index}.test/</link>"
        f"<description>{generate_text(60)}</description><pubDate>{published_at}</pubDate></item>"
        for index in range(day.story_count)
    )
    user.configure(news={"feeds": [web.add_route("/feed", f"<rss><channel>{stories}</channel></rss>")]})
    repositories = [user.create_repository(f"project-{index}") for index in range(day.project_count)]
    for repository in repositories:
        memory_text = "".join(f"- {generate_text(12)}\n" for _ in range(day.memory_line_count))
        user.write_file(user.get_project_directory(repository) / "memory/MEMORY.md", memory_text)
        for _ in range(day.commit_count):
            user.create_commit(repository, generate_text(14), "2027-01-04T16:00")
    for index in range(day.session_count):
        repository, records = repositories[index % day.project_count], []
        for _ in range(day.turn_count):
            edit = build_tool_call("Edit", file_path=f"{repository}/export.py")
            records += [generate_text(35), edit, build_answer(" ".join(generate_text(15) for _ in range(6)))]
        user.write_session(records, repository)


def build_reply(data):
    """Return a reply of the length that the prompt asks for. Every second session leaves an item open."""
    if "loops" in data:
        sessions = [{"id": session["id"], "summary": generate_text(25)} for session in data["sessions"]]
        for reply, session in list(zip(sessions, data["sessions"], strict=True))[::2]:
            quote = " ".join(max(session["dialogue"], key=len).split()[3:21])
            reply["open_items"] = [{"text": generate_text(12), "category": "next_action", "quote": quote}]
        return {"sessions": sessions}
    if "projects" in data:
        edits = [
            {"file": project["files"][0]["file"], "old": "", "new": generate_text(15), "reason": generate_text(20)}
            | {"auto": False, "sessions": [prompt["session"] for prompt in project["prompts"][-2:]]}
            for project in data["projects"]
        ]
        return {"edits": edits}
    if "changes" in data:
        return {"changes": [build_statement(25, [change]) for change in data["changes"][:8]]}
    projects = {fact.get("project") for fact in data["facts"]} - {None}
    return {
        "focus": [build_statement(20, data["facts"][:2]) for _ in range(3)],
        "activity": [build_statement(30, data["facts"][:5]) for _ in projects],
        "news": [
            {"id": story["id"]} | {name: generate_text(18) for name in ("why", "what", "so_what")}
            for story in data["news"][:3]
        ],
    }


def build_statement(word_count, facts):
    return {"text": generate_text(word_count), "evidence": [fact["id"] for fact in facts]}


@cache
def measure_prices(user, model_name):
    """Return the CLI's prices in dollars for an input and an output token, solved from the costs of two calls."""
    samples = []
    for reply_text in ("a", "a " * 2000):
        with ScriptedModel().serve(user) as model:
            model.script = lambda data, text=reply_text: Reply(text=text)
            command = ["claude", *ISOLATION_ARGUMENTS, "--model", model_name]
            output = subprocess.check_output(command, input=b"Hello", env=user.env, cwd=user.home)
        result = json.loads(output)
        samples.append((result["usage"]["input_tokens"], result["usage"]["output_tokens"], result["total_cost_usd"]))
    (input_a, output_a, cost_a), (input_b, output_b, cost_b) = samples
    determinant = input_a * output_b - input_b * output_a
    return (cost_a * output_b - cost_b * output_a) / determinant, (input_a * cost_b - input_b * cost_a) / determinant


def measure_day(user, day):
    replies = {}

    def record_reply(data):
        return replies.setdefault(json.dumps(data), build_reply(data))

    with WebServer() as web, ScriptedModel().serve(user) as model:
        write_inputs(user, web, day)
        model.script = record_reply
        briefing = user.run_briefing()
    assert "## Problems" not in briefing, briefing
    print(f"\n{day.name} day")
    total_input_cost = total_output_cost = 0
    for request in model.api.requests:
        data = model.parse_request_data(request)
        purpose = next(purpose for key, purpose in PURPOSES_BY_KEY.items() if key in data)
        input_tokens, output_tokens = estimate_tokens(request), estimate_tokens(replies[json.dumps(data)])
        input_price, output_price = measure_prices(user, request["model"])
        total_input_cost += input_tokens * input_price
        total_output_cost += output_tokens * output_price
        print(
            f"  {purpose:9}{request['model']} (${input_price * 1e6:.2f}, ${output_price * 1e6:.2f} a million): "
            f"{len(encode_prompt_data(data)):,} bytes of data, {input_tokens:,} in, {output_tokens:,} out, "
            f"${input_tokens * input_price + output_tokens * output_price:.3f}; "
            f"{json.dumps(request).count('"cache_control"')} cache breakpoints"
        )
    for bytes_per_token in (4, 3):
        input_cost, output_cost = (cost * 4 / bytes_per_token for cost in (total_input_cost, total_output_cost))
        print(
            f"  At {bytes_per_token} bytes a token: ${input_cost + output_cost:.3f}; "
            f"if all input were a cache write, ${input_cost * CACHE_WRITE_FACTOR + output_cost:.3f}"
        )
    print(user.run_cli("status").stdout)


def main():
    for day in DAYS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            user = User(Path(temporary_directory).resolve() / "home")
            (user.bin_directory / "claude").symlink_to(find_claude_binary())
            measure_day(user, day)


if __name__ == "__main__":
    main()
