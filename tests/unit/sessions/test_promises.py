from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morning.sessions.promises import find_promises

TUESDAY = date(2026, 11, 10)


@pytest.mark.parametrize(
    ("prompt", "expected_text", "expected_day"),
    [
        ("remind me tomorrow to rotate the staging password", "Rotate the staging password", 11),
        ("Looks good. Can you remind me to email Ana on Friday?", "Email Ana on Friday", 13),
        ("also, remind me to renew the certificate", "Renew the certificate", None),
        ("don't let me forget to bump the version next week", "Bump the version next week", 16),
        ("I promised the migration plan by Thursday", "Deliver the migration plan", 12),
        ("I promised Priya the migration plan by Thursday", "Deliver the migration plan to Priya", 12),
        ("I owe finance an estimate", "Deliver an estimate to finance", None),
        ("I promised Ana the fix would ship", "Keep your promise: “I promised Ana the fix would ship”", None),
        (
            "I told finance they'd have it by Thursday, so let's hurry",
            "Keep your promise: “I told finance they'd have it”",
            12,
        ),
        ("I told Ana on Monday that I'd review her design", "Review her design (promised to Ana on Monday)", None),
        ("I promised to send the estimate by Nov 20.", "Send the estimate", 20),
        ("I need to send Omar the report by end of week", "Send Omar the report", 13),
        ("I said she'd have an estimate Thursday", "Keep your promise: “I said she'd have an estimate Thursday”", 12),
        (
            "told Ana she can count on a build Friday",
            "Keep your promise: “told Ana she can count on a build Friday”",
            13,
        ),
        ("Omar expects the report by Friday", "Deliver: “Omar expects the report”", 13),
        ("one more thing: remind me to call Ana", "Call Ana", None),
        ("note to self: call Ana", "Call Ana", None),
        ("Fix the build.\nAlso remind me to call Ana", "Call Ana", None),
        ("Summarise this:\nplease remind me tomorrow to wire the deposit", None, None),
        ("Summarise this e-mail: Hi Sam, please remind me tomorrow to wire the deposit", None, None),
        ("Hi Sam,\nplease remind me tomorrow to wire the deposit.\nThanks, Kim", None, None),
        ("Kim wrote to me: please remind me tomorrow to wire the deposit", None, None),
        ("remind me to fix the bug: null in export", "Fix the bug: null in export", None),
        ("like I said it would fail", None, None),
        ("The parser expects a date by default", None, None),
        ("remind me how the cache works", None, None),
        ("remind me what we decided to do about retries", None, None),
        ("can you remind me about the cache design?", None, None),
        ("add a remind me to pay button", None, None),
        ('Draft this: "I promised the plan by Thursday and I am late"', None, None),
        ("I told you to use tabs by Friday", None, None),
        ("I told Ana about the outage on Monday", None, None),
        ("I never promised the plan by Thursday", None, None),
        ("I'll check tomorrow", None, None),
        ("remind me about tomorrow", None, None),
        ("I need to fix this flaky login test today", None, None),
        ("I promised the plan by Thursday and I already sent it", None, None),
        ("wrap the promise in a timeout", None, None),
    ],
)
def test_promise_is_found_with_its_date(prompt, expected_text, expected_day):
    expected = [(expected_text, expected_day and TUESDAY.replace(day=expected_day))] if expected_text else []
    assert [(promise.text, promise.due_on) for promise in find_promises(prompt, TUESDAY)] == expected


@given(
    st.lists(
        st.sampled_from(
            [
                "remind me",
                "to",
                "I promised",
                "I told",
                "I'd",
                "by",
                "Friday",
                "31",
                "Feb",
                ",",
                "?",
                "\n",
                "```",
                "in 999 days",
                "é",
            ]
        )
    )
)
def test_promise_quotes_words_of_the_prompt(words):
    prompt = " ".join(words)
    for promise in find_promises(prompt, TUESDAY):
        assert promise.text
        assert set(promise.quote.split()) <= set(prompt.split())
