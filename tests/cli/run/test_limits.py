"""Inputs just above each limit in docs/reference.md, processed under memory and CPU resource limits."""

import gzip
import resource
import time

import pytest
from support.parsing import get_section
from support.web import build_feed_item, build_rss


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_DATA, (500_000_000, 500_000_000))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def run_and_get_single_problem(user, run_option="--no-model"):
    """Run under resource limits, assert that a commit is still reported, and return the only line of Problems."""
    user.create_commit(user.create_repository(), "Still here")
    briefing = user.run_cli("run", run_option, preexec_fn=set_resource_limits).stdout
    assert "Still here" in briefing
    problems = get_section(briefing, "Problems").splitlines()
    assert len(problems) == 1
    return problems[0]


@pytest.mark.parametrize(
    "build_note, expected_limit",
    [
        (lambda: "x" * 5_000_001, "5,000,000 bytes"),
        (lambda: "- x\n" * 50_001, "50,000 lines"),
        (lambda: "".join(f"{'  ' * depth}- x\n" for depth in range(41)), "40 levels"),
    ],
    ids=["size", "line count", "nesting depth"],
)
def test_note_exceeding_limit_is_reported(user, build_note, expected_limit):
    user.write_terrain(build_note())
    problem = run_and_get_single_problem(user)
    assert "Terrain.md" in problem
    assert expected_limit in problem


def test_oversized_transcript_line_is_reported_and_later_lines_are_parsed(user):
    oversized_line = b'{"type":"user","x":"'.ljust(32_000_000, b"x") + b"\n"
    session_id = user.write_session([oversized_line, "After it"])
    problem = run_and_get_single_problem(user)
    assert session_id in problem
    assert "32,000,000" in problem
    assert "After it" in user.run_cli("show").stdout


def send_slow_response(handler):
    handler.send_response(200)
    handler.end_headers()
    for _ in range(600):
        handler.wfile.write(b" ")
        time.sleep(0.1)


def build_entity_bomb():
    """Return a feed with nine levels of XML entities, each expanding to ten copies of the previous level."""
    declarations = '<!ENTITY e0 "ha">'
    for level in range(9):
        references = f"&e{level};" * 10
        declarations += f'<!ENTITY e{level + 1} "{references}">'
    feed = build_rss(build_feed_item("&e9;"))
    return feed.replace(b"<rss", f"<!DOCTYPE rss [{declarations}]><rss".encode())


def build_gzip_bomb_response():
    return 200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(600_000_000), compresslevel=1)


# Case name -> (response factory, expected text in the problem line).
FEED_LIMIT_CASES = {
    "size": (lambda: b" " * 20_000_001, "20,000,000 bytes"),
    "decompressed size": (build_gzip_bomb_response, "20,000,000"),
    "entities": (build_entity_bomb, "XML entities"),
    "entry count": (lambda: build_rss(*[build_feed_item("Again")] * 20_001), "20,000 recent entries"),
    "slow response": (lambda: send_slow_response, "too slow"),
    "redirect count": (lambda: (302, {"Location": "/bad"}, b""), "more than 5 times"),
}


@pytest.mark.parametrize("case_name", FEED_LIMIT_CASES)
def test_feed_exceeding_limit_is_reported_without_affecting_other_feeds(user, web, case_name):
    build_response, expected_limit = FEED_LIMIT_CASES[case_name]
    invalid_feed_url = web.add_route("/bad", build_response())
    valid_feed_url = web.add_route("/good", build_rss(build_feed_item("A good story")))
    user.configure(news={"feeds": [invalid_feed_url, valid_feed_url]})
    user.configure(source_timeout=12 if case_name == "slow response" else 60)
    problem = run_and_get_single_problem(user)
    assert "/bad" in problem
    assert expected_limit in problem
    assert "A good story" in user.run_cli("show").stdout


def test_oversized_documentation_page_is_reported(user, web):
    user.configure(monitor={"pages": [web.add_route("/hooks.md", b"x" * 20_000_001)]})
    problem = run_and_get_single_problem(user)
    assert "hooks.md" in problem
    assert "20,000,000" in problem


@pytest.mark.parametrize("script", ["print('x' * 100_000)", "while True: print('x' * 1000)"])
def test_oversized_command_output_is_reported(user, script):
    user.install_fake_program("large-output", script)
    user.configure(commands=[{"name": "Tickets", "run": ["large-output"]}])
    problem = run_and_get_single_problem(user)
    assert "Tickets" in problem
    assert "100,000 bytes" in problem


def test_oversized_model_response_falls_back_to_briefing_without_model(user):
    script = "print(json.dumps({'structured_output': {'focus': []}, 'result': 'x' * 1_000_000}))"
    user.install_fake_program("claude", script)
    problem = run_and_get_single_problem(user, "--force")
    assert "without the model" in problem
    assert "1,000,000 bytes" in problem
