"""Upgrade from the release with state format 2. The released code writes the state, and the current code reads it."""

import json
import signal
from contextlib import closing
from datetime import date

import pytest
from support.github_api import build_node
from support.loops import FAILING_RUN, list_loops
from support.releases import FORMAT_2_COMMIT, extract_release, run_patched_cli
from support.transcripts import build_answer, build_todos, build_tool_call

from morning.briefing.tables import get_briefing, get_pending_publication
from morning.core.project import WorkRef
from morning.items.tables import get_occurrences
from morning.state.connection import connect_to_memory, encode_json, select_values
from morning.state.migrations import migrate_database

NOON = "2027-01-05T12:00"
WEDNESDAY = "2027-01-06T07:00"


@pytest.fixture(scope="module")
def released_directory(tmp_path_factory):
    return extract_release(FORMAT_2_COMMIT, tmp_path_factory.mktemp("released"))


@pytest.fixture
def run_release(user, released_directory):
    def run_released_cli(*arguments, now=NOON):
        return run_patched_cli(user, "", *arguments, now=now, PYTHONPATH=str(released_directory)).stdout

    return run_released_cli


def list_released_loops(run_release):
    return {loop["text"]: loop for loop in json.loads(run_release("loops", "--all", "--json"))}


def test_ids_ages_and_marks_survive(user, github, run_release):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "remote", "set-url", "origin", "git@github.com:acme/api.git")
    user.run_git(repository, "switch", "-c", "refunds")
    user.create_commit(repository, "Add refunds")
    user.write_terrain("## Now\n- Renew the domain\n- Order the cables\n")
    prompts = ["remind me to call the bank", "I promised Kim the plan by Friday", "remind me to water the plants"]
    user.write_session([*prompts, *FAILING_RUN, build_answer("Stopped.")], repository, gitBranch="main")
    github.nodes["review"] = [build_node("acme/api#57")]
    run_release("run", "--no-model", now="2027-01-05T07:00")
    ids = {text: loop["id"] for text, loop in list_released_loops(run_release).items()}
    run_release("done", ids["Call the bank"], ids["Review acme/api#57"], ids["Renew the domain"])
    run_release("dismiss", ids["Water the plants"])
    run_release("snooze", ids["Push refunds in api"], "3")
    released_loops = list_released_loops(run_release)
    assert len(released_loops) == 8

    def select_fields(loops, *names):
        return {text: [loop[name] for name in names] for text, loop in loops.items()}

    fields = ("id", "kind", "back", "state", "due", "category", "quote", "project")
    assert select_fields(list_loops(user, "--all", now=NOON), "age_days", *fields) == select_fields(
        released_loops, "age_days", *fields
    )
    assert "Problems" not in user.run_briefing("--no-model", now=WEDNESDAY)
    assert select_fields(list_loops(user, "--all", now=WEDNESDAY), *fields) == select_fields(released_loops, *fields)
    assert (user.state_directory / "state.format-2.db").exists()


def test_origin_fields_move_to_the_session_item_in_every_table(user, github, released_directory, run_release):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "remote", "set-url", "origin", "git@github.com:acme/api.git")
    user.run_git(repository, "switch", "-c", "refunds")
    user.create_commit(repository, "Add refunds")
    user.write_session(["add refunds", *FAILING_RUN, build_answer("Stopped.")], repository, gitBranch="refunds")
    github.nodes["mine"] = [build_node("acme/api#57", checks="FAILURE", headRefName="refunds")]
    run_release("run", "--no-model", now="2027-01-05T07:00")
    patch = (
        "from morning.pipeline import publishing; publishing._commit_publication = lambda *_: os.kill(os.getpid(), 9)"
    )
    options = {"expected_exit_code": -signal.SIGKILL, "PYTHONPATH": str(released_directory)}
    run_patched_cli(user, patch, "run", "--no-model", now=WEDNESDAY, **options)

    with closing(connect_to_memory((user.state_directory / "state.db").read_bytes())) as database:
        (released,) = select_values(database, "SELECT fact FROM open_items WHERE source = 'session items'")
        migrate_database(database)
        (item,) = (occurrence.fact for occurrence in get_occurrences(database, "session items"))
        briefings = [get_briefing(database, date(2027, 1, 5)), get_pending_publication(database).briefing]
    assert (item.key, item.kind, item.session_title) == (released["key"], "task", "add refunds")
    assert released["origin"].items() <= json.loads(encode_json(item)).items()
    assert (item.branch, item.file, item.has_tool_text) == ("refunds", "tests/test_fx.py", True)
    for briefing in briefings:
        pull_request = briefing.focus[0].fact
        assert pull_request.work == WorkRef(str(repository), "refunds", "https://github.com/acme/api/pull/57")


def test_loops_of_retired_rules_are_closed_by_name_and_stay_listed(user, model, run_release):
    repository = user.create_repository()
    user.create_commit(repository, "Add the parser", files={"parser.py": "# TODO: handle CRLF line ends\n"})
    user.write_terrain("## Now\n- Write the docs\n")
    records = ["add it", build_todos(Write_the_docs="pending", Tag_it="pending", Ship_it="pending")]
    user.write_session([*records, build_answer("Still open:\n- Backfill the index")], repository)
    run_release("run", "--no-model", now="2027-01-05T07:00")
    released_loops = list_released_loops(run_release)
    (comment,) = (text for text in released_loops if "CRLF" in text)
    run_release("done", released_loops["Ship it"]["id"])

    briefing = user.run_briefing(now=WEDNESDAY)
    loops = list_loops(user, "--all", now=WEDNESDAY)
    assert {text: loop["id"] for text, loop in loops.items()} == {
        text: loop["id"] for text, loop in released_loops.items()
    }
    assert {text: loop["state"] for text, loop in loops.items()} == {
        "Write the docs": "open",
        "Ship it": "done",
        **dict.fromkeys(["Tag it", "Backfill the index", comment], "expired"),
    }
    assert "Closed: Tag it (TODO comments" in briefing
    assert "add it" in model.dump_requests()
    assert "CRLF" not in model.dump_requests()

    user.write_terrain("## Now\n- Tag it\n")
    assert list(list_loops(user, now=WEDNESDAY)) == ["Tag it"]


def test_history_is_reindexed_with_the_sessions_whose_transcripts_are_gone(user, run_release):
    expired_id = user.write_session(["Write the migration 修复数据库连接", build_answer("Written.")])
    run_release("run", "--no-model")
    user.delete_transcripts()
    kept_id = user.write_session(
        ["Round yen", build_tool_call("Edit", file_path="amounts.py"), build_answer("Rounded.")]
    )
    released_hits = json.loads(run_release("search", "--json", "written"))
    assert json.loads(user.run_cli("search", "--json", "written", now=NOON).stdout) == released_hits != []
    for query, expected_id in (("migrations", expired_id), ("数据库", expired_id), ("amounts.py", kept_id)):
        assert [hit["session_id"] for hit in json.loads(user.run_cli("search", "--json", query, now=NOON).stdout)] == [
            expected_id
        ]
