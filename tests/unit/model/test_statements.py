from datetime import date

import pytest

from morning.model.statements import Statement, validate_statement, validate_text

TODAY = date(2027, 3, 9)
FACTS = {
    "cache": {"kind": "commit", "text": "Cache thumbnails for 10 minutes", "project": "gallery", "when": "Mon Mar 8"},
    "vue": {"kind": "commit", "text": "Move to Vue 4 and Vite 9", "project": "shop", "when": "Fri Mar 5"},
    "todo": {"kind": "commit", "text": "Add a TODO for the EXIF rotation bug", "project": "gallery"},
    "merge": {"kind": "commit", "text": "Merge pull request #31 from coupons", "project": "shop"},
    "branch": {"kind": "branch", "text": "Push resize-worker", "project": "gallery", "size": "4 unpushed commits"},
    "cart": {
        "kind": "session",
        "text": "Cart totals",
        "stopped_at": "2 tests still fail. I need to rename the helper.",
    },
    "search": {"kind": "session", "text": "Search filters", "stopped_at": "All tests pass. Should I get #52 merged?"},
    "index": {"kind": "session", "text": "Tag index", "stopped_at": "I haven't benchmarked it."},
    "invoice": {"kind": "task", "text": "Send Noor the invoice", "when": "Wed Mar 10, tomorrow"},
    "rotate": {"kind": "task", "text": "Rotate the signing key", "when": "open 16 days"},
    "permit": {"kind": "deadline", "text": "Parking permit", "when": "Fri Mar 12, in 3 days"},
    "broker": {"kind": "decision", "text": "Message broker", "detail": "Kafka or NATS?"},
    "lease": {"kind": "waiting", "text": "Lease approval", "detail": "3 emails", "when": "waiting 9 days"},
}
DIALOGUE = """user: the importer chokes on files with a BOM, see PR #88. don't deploy yet
assistant: Let me update read_rows in importer.py.
assistant: It now strips the BOM, and 14 tests pass. test_dates raises ValueError. The branch is not pushed.
user: ok, I'll ask Imani about the Stripe keys on Friday"""


@pytest.mark.parametrize(
    "fact_ids, supported, unsupported",
    [
        ("search", "Merge #52.", "#52 is merged."),
        ("search", "Get #52 merged.", "You merged the search filters."),
        ("merge", "Coupons are merged.", "Coupons are live."),
        ("cache", "Thumbnail caching landed.", "Thumbnail caching was deployed."),
        ("branch", "The resize worker isn't pushed.", "You pushed the resize worker."),
        ("search", "The search tests are green.", "The search tests do not pass."),
        ("cart", "Fix the two failing tests.", "The cart tests pass."),
        ("cart", "Make the cart tests pass.", "Cart totals are finished."),
        ("cart", "Rename the helper.", "You renamed the helper."),
        ("cart search", "Search tests pass, but cart tests fail.", "Cart tests pass, but search tests fail."),
        ("todo", "You noted the EXIF rotation bug.", "You fixed the EXIF rotation bug."),
        ("rotate", "The signing key has not been rotated.", "The signing key has been rotated."),
        ("index", "You have not benchmarked the index.", "You benchmarked the index."),
        ("invoice", "Send the invoice that you promised Noor.", "The invoice was sent."),
        ("broker", "Settle Kafka/NATS.", "You chose Kafka."),
        ("lease", "Move once the lease is approved.", "The lease is approved."),
        ("cache", "Thumbnails in gallery are cached.", "Thumbnails in shop are cached."),
        ("cache vue", "Cache thumbnails in gallery and use Vue in shop.", "Use Vue in gallery and cache in shop."),
        ("invoice", "Send Noor's invoice.", "Send Marta the invoice."),
        ("invoice", "Noor expects the invoice.", "Marta expects the invoice."),
        ("broker", "Choose Kafka or NATS.", "Choose Kafka or RabbitMQ."),
        ("cart", "Rename the cart helper.", "Rename sum_cart."),
        ("cache", "Thumbnails are cached for ten min.", "Thumbnails are cached for ten hours."),
        ("cache", "Caching landed on March 8.", "Caching took 8 commits."),
        ("vue", "The shop runs Vue 4.", "The shop runs Vue 9."),
        ("lease", "Chase the lease: 3 emails in 9 days.", "Chase the lease: 9 emails so far."),
        ("cart search", "You ran two sessions.", "You ran three sessions."),
        ("rotate", "Rotate the key, open for two weeks.", "Rotate the key, open for a month."),
        ("rotate", "Rotate the key, open 16 days.", "Rotate the key, due in 16 days."),
        ("permit", "Renew the permit today.", "The permit is due today."),
        ("permit", "The permit is due on Friday.", "The permit is due next week."),
        ("permit", "The permit is due in three days.", "The permit is three days late."),
        ("cache vue", "You cached thumbnails yesterday.", "You moved to Vue yesterday."),
        ("invoice permit", "The invoice is due tomorrow, the permit Friday.", "The permit is due tomorrow."),
        ("cart", "Resume the cart because tests fail.", "Cart tests fail because of float rounding."),
        ("rotate", "Rotate the key; it has sat for too long.", "Rotate the key; auditors demand proof."),
        ("rotate", "Rotate the signing key first.", "Rotate the leaked signing key."),
    ],
)
def test_statement_is_kept_only_if_cited_facts_support_it(fact_ids, supported, unsupported):
    statement = Statement(supported, fact_ids.split())
    assert validate_statement(statement, FACTS, TODAY) == statement
    assert validate_statement(Statement(unsupported, fact_ids.split()), FACTS, TODAY) is None


@pytest.mark.parametrize(
    "text, is_kept",
    [
        ("Merge PR #88", True),
        ("Push the branch and deploy the importer", True),
        ("Fix the failing test_dates", True),
        ("Get the tests passing and the PR merged", True),
        ("Ask Imani about the Stripe keys by Friday", True),
        ("Updated read_rows and fixed BOM handling; one date test is still broken.", True),
        ("Finished the CSV importer's BOM support, which is not deployed.", True),
        ("Merged PR #88.", False),
        ("Fixed the importer and pushed the branch.", False),
        ("The importer is deployed.", False),
        ("Ask Jonas about the keys", False),
        ("88 tests pass.", False),
    ],
)
def test_text_may_paraphrase_dialogue_but_not_add_claims(text, is_kept):
    assert validate_text(text, DIALOGUE) == (text if is_kept else "")


@pytest.mark.parametrize(
    "text, is_accepted",
    [
        ("Fix ledger/retry.py by Friday, in 3 days.", True),
        ("Fix `backoff()` in three days; it may help CI/CD.", True),
        ("Read https://docs.test/a.", True),
        ("Fix it in 4 days.", False),
        ("Fix it in four days.", False),
        ("Fix it by Thursday.", False),
        ("Fix it by tomorrow.", False),
        ("Fix it by Feb 8.", False),
        ("Upgrade to 3.8.", False),
        ("Fix src/main.", False),
        ("Fix jitter.py.", False),
        ("Run `rm -rf x`.", False),
        ("Visit evil.test now.", False),
    ],
)
def test_statement_is_accepted_only_if_supported_by_cited_facts(text, is_accepted):
    fact_texts_by_id = {"a": "backoff() in ledger/retry.py https://docs.test/a Fri Jan 8, in 3 days", "b": "4 Thu 3.8"}
    expected = Statement(text, ["a"]) if is_accepted else None
    prompt_facts = {fact_id: {"id": fact_id, "text": fact_text} for fact_id, fact_text in fact_texts_by_id.items()}
    assert validate_statement(Statement(text, ["a", "x"]), prompt_facts) == expected
