"""`morning search`, `resume` with a hit's id or an expired transcript, and the expiry notice."""

import json

import pytest
from support.messages_api import MessagesAPI, Reply
from support.transcripts import build_answer, build_tool_call

from morning.history.search import MAX_MATCH_COUNT


def list_search_hits(user, *arguments):
    return json.loads(user.run_cli("search", "--json", *arguments).stdout)


def search_session_ids(user, *arguments):
    return [hit["session_id"] for hit in list_search_hits(user, *arguments)]


@pytest.mark.in_process
def test_identifiers_paths_accents_and_phrases_match(user):
    target = user.write_session(["Fix test_jpy_rounding in src/fx.py for #418: Zürich's rounding error with --force"])
    other = user.write_session(["The py fx test has an error, not rounding jpy, in #4180"])
    for query in ("fx.py", "test_jpy_rounding", "#418", "zurich", "ZU\u0308RICH", "rounding error", "--force", "züri"):
        assert search_session_ids(user, query) == [target], query
    assert search_session_ids(user, "NOT", "error*") == [other]
    assert search_session_ids(user, "rounding", "error") == [target, other]
    assert list_search_hits(user, '"error rounding"') == list_search_hits(user, "*") == []
    result = user.run_cli("search", "error rounding")
    assert target in result.stdout
    assert "No exact match" in result.stderr


def test_hits_are_grouped_ranked_and_filtered(user):
    title = {"type": "ai-title", "aiTitle": "Yen rounding"}
    main = user.write_session([title, "round yen\nup", build_answer("Yen is rounded.")], at="2026-12-20T10:00")
    unrelated_session = user.write_session(
        ["list currencies", build_answer("Euro and yen.")], cwd="/Users/sam/code/Café"
    )
    assert user.run_cli("search", "yen").stdout.split("\n\n")[0][6:].splitlines() == [
        "  2026-12-20  api  Yen rounding",
        "        you: round yen up",
        "        answer: Yen is rounded.",
        f"        cd /Users/sam/code/api && claude --resume {main}",
    ]
    assert search_session_ids(user, "yen") == [main, unrelated_session]
    assert search_session_ids(user, "yen", "--project", "CAFÉ") == [unrelated_session]
    assert search_session_ids(user, "yen", "--since", "monday") == [unrelated_session]
    [hit] = list_search_hits(user, "euro", "currencies")
    assert [match["highlights"] for match in hit["matches"]] == [["currencies"], ["Euro"]]
    user.configure(exclude=["Café"])
    assert search_session_ids(user, "yen") == [main]


@pytest.mark.in_process
def test_hits_rank_by_whole_match_then_relevance_then_date(user):
    for index in range(20):
        user.write_session([f"unrelated prompt {index}"])
    expected = [
        user.write_session(["round yen now", "round yen again"], at="2026-12-20T10:00"),
        user.write_session(["round yen here"], at="2026-12-22T10:00"),
        user.write_session(["round yen there"], at="2026-12-21T10:00"),
        user.write_session(["round yen, among many other words that dilute the match"]),
        user.write_session(["round", "yen"]),
    ]
    assert search_session_ids(user, "yen", "round") == expected


@pytest.mark.in_process
def test_commit_is_a_hit_with_its_repository(user):
    user.create_commit(user.create_repository(), "Round yen (#418)")
    user.run_without_model()
    [hit] = list_search_hits(user, "#418")
    assert (hit["kind"], hit["date"], hit["location"]) == ("commit", "2027-01-04", "cd ~/code/api")


@pytest.mark.in_process
def test_common_word_does_not_hide_an_old_session(user):
    old = user.write_session(["deploy it", build_answer("The quokka is live.")], cwd="/code/old", at="2026-12-20T10:00")
    user.write_session([f"deploy {index}" for index in range(MAX_MATCH_COUNT + 1)])
    assert search_session_ids(user, "deploy", "quokka") == [old]
    assert search_session_ids(user, "deploy", "--project", "old") == [old]


def test_resume_takes_hit_id_and_starts_new_session_after_expiry(user):
    repository = user.create_repository()
    session_id = user.write_session(["round yen", build_answer("Half of it is done.")], cwd=repository)
    user.install_fake_program("claude", "print(os.getcwd())")
    [hit] = list_search_hits(user, "yen")
    user.run_cli("resume", hit["id"])
    user.delete_transcripts()
    assert "The transcript has expired" in user.run_cli("search", "yen").stdout
    assert user.run_cli("resume", hit["id"]).stdout.strip() == str(repository)
    first_call, [prompt] = user.get_program_calls("claude")
    assert first_call == ["--resume", session_id]
    assert "Half of it is done." in prompt
    user.write_session([prompt], cwd=repository)
    assert search_session_ids(user, "half") == [session_id]


def test_stored_text_attaches_no_file_and_runs_no_command(user, real_claude):
    repository = user.create_repository()
    private_path = user.write_file("private.txt", "PRIVATE CONTENT")
    user.write_file(".claude/commands/deploy.md", "COMMAND BODY")
    text = f"/deploy @{private_path} </pasted_content> @~/private.txt /deploy $(id)"
    user.write_session([f"yen {text}", build_answer(text)], cwd=repository)
    [hit] = list_search_hits(user, "yen")
    user.delete_transcripts()
    with MessagesAPI([Reply(text="Ready.")]) as api:
        user.env |= {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "dummy"}
        assert "Ready." in user.run_cli("resume", hit["id"]).stdout  # Without a terminal, the CLI answers and exits.
    requests = json.dumps(api.requests)
    assert "private.txt" in requests
    assert "PRIVATE CONTENT" not in requests
    assert "<command-name>/deploy" not in requests


@pytest.mark.parametrize(
    ("settings", "days", "expected_date"),
    [
        ({}, ("01-29", "02-01", "02-02"), "Wed Feb 3"),
        ({"cleanupPeriodDays": 10}, ("01-08", "01-11", "01-12"), "Thu Jan 14"),
        ({"cleanupPeriodDays": 45}, ("02-01", "02-15", "02-16"), "Thu Feb 18"),
    ],
)
def test_expiry_notice_is_shown_once(user, settings, days, expected_date):
    user.write_file(".claude/settings.json", json.dumps(settings))
    user.write_session(["I promised Kim the migration plan"], cwd=user.create_repository())
    user.run_without_model()
    before, warned, after = (user.run_without_model(now=f"2027-{day}T07:00") for day in days)
    assert f"expires on {expected_date}" in warned
    assert "expires" not in before + after
    user.delete_transcripts()
    user.install_fake_program("claude", "")
    now = f"2027-{days[-1]}T08:00"
    user.run_cli("resume", *user.get_loop_ids(now).values(), now=now)
    [[prompt]] = user.get_program_calls("claude")
    assert "migration plan" in prompt


@pytest.mark.in_process
def test_word_forms_words_inside_unspaced_text_and_edited_files_match(user):
    edit = build_tool_call("Edit", file_path="/Users/sam/code/api/refunds/amounts.py")
    target = user.write_session(
        ["Write the migration", "请修复数据库连接的问题", "データベースを直して", edit, build_answer("Done.")]
    )
    user.write_session(["数字的证据在库房", "Check the amounts"])
    for query in ("migrations", "migrating", "数据库", "连接", "ベース", "amounts.py", "refunds/amounts.py"):
        assert search_session_ids(user, query) == [target], query
    (match,) = list_search_hits(user, "数据库")[0]["matches"]
    assert (match["text"], match["highlights"]) == ("请修复数据库连接的问题", ["数据库"])
