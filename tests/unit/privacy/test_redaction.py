"""Redaction accuracy on a generated corpus, and its behaviour on arbitrary text."""

import random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support.secret_corpus import generate_innocent_texts, generate_secret_cases, generate_value, is_leaked
from support.strategies import build_text_strategy
from support.user import SECRET

from morning.privacy.redaction import REDACTED, redact_secrets

SEEDS = range(10)
MAX_ERROR_RATE = 0.005  # A random value sometimes looks like words.


def test_generated_secrets_are_redacted():
    cases = [case for seed in SEEDS for case in generate_secret_cases(seed)]
    missed = [text for text, secret in cases if is_leaked(secret, redact_secrets(text))]
    assert len(missed) <= len(cases) * MAX_ERROR_RATE, missed


def test_innocent_texts_are_unchanged():
    texts = [text for seed in SEEDS for text in generate_innocent_texts(seed)]
    assert [text for text in texts if redact_secrets(text) != text] == []
    assert redact_secrets(f"{texts[0]} {SECRET}") == f"{texts[0]} {REDACTED}"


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


SECRET_FRAGMENTS = (
    SECRET,
    "token=",
    "password: ",
    "Bearer ",
    "https://",
    "@",
    "?key=",
    "[redacted]",
    "aB3" * 6,
    '"',
    " ",
)


@given(build_text_strategy(*SECRET_FRAGMENTS))
def test_redaction_is_idempotent(text):
    redacted = redact_secrets(text)
    assert SECRET not in redacted
    assert redact_secrets(redacted) == redacted


@given(st.binary(min_size=32, max_size=32), st.sampled_from([7, 40, 64]), st.uuids())
def test_redaction_preserves_commit_hashes_and_session_ids(hash_bytes, length, session_id):
    text = f"Revert {hash_bytes.hex()[:length]}; cd ~/code && claude --resume {session_id}"
    assert redact_secrets(text) == text


@given(st.text(), st.text(), st.sampled_from(" \n\"'=:(`"))
@example("token=", "", " ")
def test_api_key_is_redacted_in_any_context(prefix, suffix, separator):
    redacted = redact_secrets(f"{prefix}{separator}{SECRET}{separator}{suffix}")
    assert REDACTED in redacted
    assert SECRET[-20:] not in redacted


@pytest.mark.parametrize(
    ("unit", "length"),
    [
        ("pw A1 ", 16_000),
        ("key=", 32_000),
        ("pass=a(", 100_000),
        ("mysql ", 100_000),
        ("@a:12", 200_000),
        *((unit, 1_000_000) for unit in ("://a:", "-eyJaaaaaaaa", "sk-A", "aB3/")),
    ],
)
@pytest.mark.timeout(30)
def test_long_pathological_text_is_scanned_before_timeout(unit, length):
    """A linear scan of `length` characters takes at most a second, and a quadratic one exceeds the timeout."""
    assert redact_secrets(f"{unit * (length // len(unit))}\nThe last line.").endswith("\nThe last line.")
