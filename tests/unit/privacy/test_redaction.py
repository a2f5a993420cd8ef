"""Redaction accuracy on a generated corpus, its running time, and the access tokens of feed URLs."""

import random
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.parsing import get_section
from support.secret_corpus import generate_innocent_texts, generate_secret_cases, generate_value, is_leaked
from support.web import build_feed_item, build_rss

from morning.briefing.files import compute_fingerprint
from morning.core.text import compute_key
from morning.privacy.redaction import REDACTED, redact_secrets
from morning.privacy.url_tokens import format_url_label, redact_url_tokens

SEEDS = range(10)
MAX_ERROR_RATE = 0.005  # A random value sometimes looks like words.
SHORT_TOKEN = generate_value(random.Random(1), "alnum", 12)
HYPHENATED_TOKEN = "-".join(generate_value(random.Random(seed), "lower", 4) for seed in range(3))


def test_generated_secrets_are_redacted():
    cases = [case for seed in SEEDS for case in generate_secret_cases(seed)]
    missed = [text for text, secret in cases if is_leaked(secret, redact_secrets(text))]
    assert len(missed) <= len(cases) * MAX_ERROR_RATE, missed


def test_innocent_texts_are_unchanged():
    texts = [text for seed in SEEDS for text in generate_innocent_texts(seed)]
    assert [text for text in texts if redact_secrets(text) != text] == []


def test_redaction_of_concatenated_texts_is_idempotent():
    generator = random.Random(0)
    texts = [text for text, _ in generate_secret_cases(0)] + generate_innocent_texts(0)
    for _ in range(1000):
        redacted = redact_secrets(generator.choice(("", " ", "\n")).join(generator.sample(texts, 3)))
        assert redact_secrets(redacted) == redacted


@pytest.mark.parametrize(
    "template", ["İß 密码 DB_PASS={} done", "the password for staging is {}.", "mysql -p{} shop", '{{"token": "{}"}}']
)
@pytest.mark.parametrize("length", [14, 5000])
def test_only_the_secret_is_replaced(template, length):
    secret = generate_value(random.Random(0), "lower", length)
    assert redact_secrets(template.format(secret)) == template.format(REDACTED)


@pytest.mark.parametrize(
    "unit", ["key=", "pass=a(", "pw A1 ", "://a:", "@a:12", "-eyJaaaaaaaa", "sk-A", "mysql ", "aB3/"]
)
def test_time_is_linear_on_pathological_text(unit):
    def measure_cpu_seconds(length):
        start = time.process_time()
        redact_secrets(unit * (length // len(unit)))
        return time.process_time() - start

    measure_cpu_seconds(100)  # Compiles the patterns.
    assert measure_cpu_seconds(32_000) < 24 * measure_cpu_seconds(4000) + 0.05


def test_note_keeps_due_date_after_the_word_token(user):
    user.write_terrain("## Deadlines\n- Renew the deploy token: 2027-01-08\n")
    assert "Jan 8" in get_section(user.run_without_model(), "Today's Focus")


@pytest.mark.parametrize("token", [SHORT_TOKEN, HYPHENATED_TOKEN, "qzkxwvbtrmpl", "4821-0937-5566"])
@pytest.mark.parametrize(
    "path", ["/{}/feed.xml", "/rss/{}.xml", "/private-{}/basic.ics", "/feed?u={}", "/a/b/tags.atom?u={}"]
)
def test_url_token_is_absent_from_label_and_links(token, path):
    url = "https://news.test" + path.format(token)
    assert token not in format_url_label(url) + redact_url_tokens(url, f"https://news.test/{token}/post")


@pytest.mark.parametrize(
    "label",
    [
        "github.com/anthropics/claude-code/releases.atom",
        "github.com/benbjohnson.atom",
        "git.test/aws/aws-sdk-js-v3/releases.atom",
        "git.test/team/wkhtmltopdf/tags.atom",
        "news.test/tag/aws-sdk-js-v3/feed",
        "news.test/better-auth/release-notes/feed",
        "reddit.com/r/MachineLearning/.rss",
        "code.claude.com/docs/en/settings-reference.md",
        "news.test/private-equity/2026-11-10/web3-engineering",
        "news.test/private/podcasts.xml",
    ],
)
def test_label_of_public_url_is_complete(label):
    assert format_url_label(f"https://{label}") == label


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
