"""Redaction keeps the text around a secret, and the access token of a feed URL stays in the config."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.parsing import get_section
from support.secret_corpus import HYPHENATED_TOKEN, SHORT_TOKEN
from support.web import build_feed_item, build_rss

from morning.briefing.files import compute_fingerprint
from morning.core.text import compute_key


@pytest.mark.in_process
def test_note_keeps_due_date_after_the_word_token(user):
    user.write_terrain("## Deadlines\n- Renew the deploy token: 2027-01-08\n")
    assert "Jan 8" in get_section(user.run_without_model(), "Today's Focus")


def read_all_bytes(user, *excluded_paths):
    return b"".join(path.read_bytes() for path in user.home.rglob("*") if path.is_file() and path not in excluded_paths)


def test_feed_token_is_only_in_config_until_feed_is_removed(user, web):
    feed = build_rss(build_feed_item("Members only", f"https://news.test/{SHORT_TOKEN}/post"))
    feed_url = web.add_route(f"/{SHORT_TOKEN}/feed", (200, {"ETag": f'"{SHORT_TOKEN}"'}, feed))
    user.configure(news={"feeds": [feed_url, f"{web.url}/{HYPHENATED_TOKEN}/gone"]})
    briefing = user.run_without_model()
    assert "Members only" in briefing
    assert "status 404" in briefing
    for token in (SHORT_TOKEN, HYPHENATED_TOKEN):
        assert token.encode() not in read_all_bytes(user, user.config_file)

    assert SHORT_TOKEN not in user.run_cli("feeds", "remove", "/feed").stdout
    assert SHORT_TOKEN.encode() not in read_all_bytes(user)
    assert HYPHENATED_TOKEN in Path(f"{user.config_file}.bak").read_text()


@pytest.mark.parametrize("is_removed", [False, True])
def test_token_stored_in_format_1_is_erased_from_state_and_briefings_are_only_named(user, web, is_removed):
    feed_url = web.add_route(f"/{SHORT_TOKEN}/feed", build_rss())
    user.configure(news={"feeds": [feed_url]})
    old_briefing = f"# Briefing\n\n- [A story](https://news.test/{SHORT_TOKEN}/post)\n"
    user.write_file(user.workspace / "Briefing.md", old_briefing)
    archive_path = user.write_file(user.workspace / "Documents/Field-Notes/2027-01-04-Briefing.md", old_briefing)
    user.write_file(user.state_directory / "morning.log", f"Could not read {feed_url}\n")
    dump = (Path(__file__).parents[2] / "formats/1.sql").read_text()
    dump = dump.replace("6a5d5172", f"{SHORT_TOKEN}/post").replace("nlrbwvr4vbdd7zb6sbjn", compute_key(feed_url))
    with closing(sqlite3.connect(user.state_directory / "state.db", isolation_level=None)) as database:
        database.executescript(f"PRAGMA secure_delete = OFF; {dump}")
        database.execute(
            "INSERT INTO records VALUES ('written', ?, '2027-01-05', '1')", [compute_fingerprint(old_briefing)]
        )
        database.execute("INSERT INTO records VALUES ('page', 'deleted', '2027-01-04', ?)", [old_briefing * 500])
        database.execute("DELETE FROM records WHERE key = 'deleted'")

    kept_path = user.write_file(archive_path.with_name("2027-01-03-Briefing-kept-abcdef.md"), old_briefing)
    latest_path = user.workspace / "Briefing.md"

    if is_removed:
        output = user.run_cli("feeds", "remove", "/feed").stdout
        assert re.findall(r"still in \S+/(\S+),", output) == [kept_path.name, archive_path.name, latest_path.name]
        assert latest_path.read_text() == old_briefing
        assert SHORT_TOKEN.encode() not in read_all_bytes(user, archive_path, kept_path, latest_path)
    briefing = user.run_without_model(now="2027-01-06T07:00")
    assert "your own words" not in briefing
    assert is_removed or re.search(f"token is in 2 past briefings.*{archive_path.name}", briefing)
    assert SHORT_TOKEN.encode() not in read_all_bytes(user, user.config_file, archive_path, kept_path)
    assert archive_path.read_text() == kept_path.read_text() == old_briefing
    assert (user.state_directory / "state.format-1.db").exists()
