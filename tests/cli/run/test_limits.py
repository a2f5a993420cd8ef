"""Inputs at and above each limit in docs/reference.md, processed under memory and CPU resource limits."""

import gzip
import json
import resource
import subprocess
import time

import pytest
from support.parsing import get_section
from support.user import EMAIL, YESTERDAY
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


@pytest.mark.in_process
@pytest.mark.parametrize(
    ("ticket_count", "expected_count", "expected_problem"),
    [(500, 500, None), (501, 500, "Only 500 were read"), (5000, 0, "1,000,000 bytes")],
)
def test_ticket_limits_with_lines_of_a_usual_length(user, ticket_count, expected_count, expected_problem):
    ticket = {"title": "Retry the refund webhook " * 4, "url": f"https://jira.test/{'retry-the-refund-' * 6}"}
    lines = (json.dumps({"id": index, **ticket}) for index in range(ticket_count))
    path = user.write_file("tickets.jsonl", "\n".join(lines))
    user.configure(commands=[{"name": "Jira", "run": ["cat", str(path)], "format": "items"}])
    result = user.collect_source("commands")
    assert len(result["facts"]) == expected_count
    assert [expected_problem in problem for problem in result["problems"]] == ([True] if expected_problem else [])


def test_rerun_reads_the_existing_briefing_without_allocating_its_size_limit(user):
    user.run_without_model()
    user.write_terrain("## Today\n- Added since\n")
    assert "Added since" in user.run_cli("run", "--no-model", "--force", preexec_fn=set_resource_limits).stdout


def create_branches(user, branch_count, shared_handoff=""):
    """Create branches with one commit each, which adds `shared_handoff` and a plan whose step has the branch's name."""
    repository = user.create_repository()
    user.create_commit(repository, "Base", "2026-12-01T12:00", files={".specify/config": ""})
    committer = f"committer Sam <{EMAIL}> {user.parse_time(YESTERDAY).timestamp():.0f} +0000"
    script = f"blob\nmark :1\ndata {len(shared_handoff)}\n{shared_handoff}\n"
    for name in (f"topic-{index}" for index in range(branch_count)):
        script += f"commit refs/heads/{name}\n{committer}\ndata <<END\nStart {name}\nEND\nfrom main\n"
        if shared_handoff:
            script += f"M 644 :1 HANDOFF.md\nM 644 inline specs/a/tasks.md\ndata <<END\n- [ ] {name}\nEND\n"
    subprocess.run(["git", "fast-import", "--quiet"], input=script, text=True, cwd=repository, env=user.env, check=True)


def test_plans_of_many_branches_are_read_although_together_they_exceed_the_git_output_limit(user):
    create_branches(user, 210, shared_handoff="x" * 1_000_000)
    result = json.loads(user.run_cli("facts", "--source", "git", "--json", preexec_fn=set_resource_limits).stdout)
    assert result["problems"] == []
    steps = {fact["branch"]: fact["text"] for fact in result["facts"] if fact["kind"] == "plan" and fact["text"]}
    assert steps == {f"topic-{index}": f"topic-{index}" for index in range(210)}


def test_now_fits_thousands_of_active_branches_on_one_screen(user):
    create_branches(user, 4000)
    output = user.run_cli("now", preexec_fn=set_resource_limits).stdout
    assert "topic" in output
    assert len(output.splitlines()) < 50


def test_oversized_model_response_falls_back_to_briefing_without_model(user):
    script = "print(json.dumps({'structured_output': {'focus': []}, 'result': 'x' * 1_000_000}))"
    user.install_fake_program("claude", script)
    problem = run_and_get_single_problem(user, "--force")
    assert "without the model" in problem
    assert "1,000,000 bytes" in problem
