"""Six repositories, pull requests, worktrees, meetings, 15 sessions a day and no notes."""

from support.scenarios.records import Commit, PullRequest, Scenario, Session, Work
from support.scenarios.routine import generate_routine_events
from support.transcripts import build_interruption, build_shell_command, build_tool_call


def build_failing_run(path, name):
    return build_shell_command(f"pytest {path}", f"FAILED {path}::{name} - assert\n1 failed, 11 passed", is_error=True)


def build_pull_request_link(repository, number):
    url = f"https://github.com/{repository}/pull/{number}"
    return [{"type": "pr-link", "prNumber": number, "prUrl": url, "prRepository": repository}]


# fmt: off
MODULES = {
    "ledger": "journal writer, tax table, statement renderer, account lookup",
    "storefront": "cart serializer, banner loader, wishlist view",
    "gateway": "header parser, route matcher, health probe",
    "infra": "tag linter, quota script",
    "pipeline": "schema sniffer, row sampler",
    "sdk": "page iterator, response wrapper",
}
EVENTS = [
    Session("4 11:10", "ledger", "Partial refunds", [
        "partial refunds are off by a cent on multi-line orders", build_failing_run("tests/test_refunds.py",
        "test_three_way_split"), "Two-line orders come out right now. With three lines the remainder lands nowhere.",
        "ugh ok. lunch", "Enjoy."], "refund-cents"),
    Commit("4 11:30", "ledger", "Allocate refunds per line", "refund-cents"),
    Session("4 15:40", "infra", "Database size", [
        "how big is the orders db? Priya cornered me after standup and I said she'd have a sizing estimate Thursday",
        "412 GB, growing by about 18 GB a month."]),
    Session("5 09:50", "ledger", "Partial refunds", [
        "back. give the leftover cent to the biggest line", build_shell_command("pytest tests/test_refunds.py",
        "12 passed"), build_pull_request_link("acme/ledger", 212), "That did it. Pushed, and the PR is up."],
        "refund-cents"),
    Commit("5 09:55", "ledger", "Assign the remainder to the largest line", "refund-cents"),
    PullRequest("5 10:00", "acme/ledger#212", "mine", {
        "title": "Fix cent drift in partial refunds", "headRefName": "refund-cents", "requested": ["lena"]}),
    PullRequest("5 14:00", "acme/gateway#88", "review", {"title": "Rotate signing keys (blocks release 4.2)"}),
    Session("5 16:45", "pipeline", "December backfill", [
        "december clickstream never made it to the warehouse, can you backfill it",
        [build_tool_call("Edit", file_path="jobs/backfill.py"), build_interruption()]]),
    PullRequest("6 10:00", "acme/gateway#88", None),
    Commit("6 14:00", "pipeline", "Backfill December clickstream partitions"),
    Session("6 16:20", "storefront", "Guest checkout", [
        "product wants people to be able to buy without an account",
        "The form and the order path are in. One thing I can't infer: when a guest's email matches an account, do we "
        "attach the order to it or force a login? Attaching is smoother but reveals that the account exists."],
        "guest-checkout"),
    Commit("6 16:30", "storefront", "Accept orders from guests", "guest-checkout"),
    Session("7 13:15", "infra", "Replica lag", [
        "Priya's happy with the numbers I sent, so that's off my plate. unrelated: what's replica lag right now",
        "Under 200 ms on both replicas."]),
    PullRequest("7 15:00", "acme/ledger#212", "mine", {"reviews": {"lena": "CHANGES_REQUESTED"}, "requested": []}),
    Commit("8 10:00", "ledger", "Use Decimal for line weights", "refund-cents"),
    PullRequest("8 15:00", "acme/ledger#212", "merged"),
    Session("8 16:10", "gateway", "Gateway 502s", [
        "what happened at 14:05, we threw 502s for ten minutes", "A deploy drained both zones at once.",
        "great. guess who got volunteered for the postmortem. Omar expects it by Tuesday",
        "The deploy log and the load balancer events have the whole timeline, when you get to it."]),
    Session("11 10:40", "storefront", "Guest checkout", [
        "talked to product: force the login", build_pull_request_link("acme/storefront", 340),
        "A matching email now goes to the login page. Opened the PR."], "guest-checkout"),
    Commit("11 10:50", "storefront", "Require login for known emails", "guest-checkout"),
    PullRequest("11 17:00", "acme/storefront#340", "mine", {
        "title": "Guest checkout", "headRefName": "guest-checkout", "checks": "FAILURE"}),
    Commit("12 11:00", "gateway", "Add the postmortem for the January 8 outage"),
    Session("12 15:25", "sdk", "Python 3.15 support", [
        "does the client work on 3.15? add it to the matrix", build_failing_run("tests/test_tls.py",
        "test_pinned_certificate"), "Added to the matrix. Nearly everything works there."]),
    Commit("13 09:30", "storefront", "Update checkout snapshots", "guest-checkout"),
    PullRequest("13 10:00", "acme/storefront#340", "mine", {"checks": "SUCCESS", "requested": ["aiko"]}),
    Session("13 14:35", "ledger", "Audit tables", [
        "which tables record who approved a payout? the auditors are in on the 19th and I owe Marta the access list "
        "by Monday", "payout_approvals, joined to role_grants."]),
    PullRequest("13 16:00", "acme/infra#51", "review", {"title": "Raise the connection limit before the sale"}),
    PullRequest("14 11:00", "acme/infra#51", None),
    Session("14 14:10", "sdk", "TLS context", [
        "that cert thing on 3.15, is it just the stricter default flags?", build_shell_command("pytest", "96 passed"),
        "Yes, the fixture lacked a key identifier. Regenerated it and everything is green."]),
    Commit("14 14:20", "sdk", "Regenerate the TLS fixture"),
    PullRequest("14 17:00", "acme/storefront#340", "mine", {"reviews": {"aiko": "APPROVED"}, "requested": []}),
    PullRequest("15 10:00", "acme/storefront#340", "merged"),
    Session("15 16:30", "gateway", "Per-tenant rate limits", [
        "one tenant is eating all our capacity, we need limits per tenant",
        "The token bucket is in and tested. It counts per process, though, so with six pods a tenant gets six times "
        "the limit. I wouldn't ship it before the counters move to Redis."], "tenant-limits"),
    Commit("15 16:40", "gateway", "Add a token bucket per tenant", "tenant-limits"),
    Session("18 11:20", "ledger", "CSV encoding", [
        "Marta has her list, but says Excel mangles the accents. why", "Excel needs a BOM. Save as utf-8-sig.",
        "yep that worked, she's all set", "Good."]),
    Session("19 10:15", "gateway", "Per-tenant rate limits", [
        "ok do the redis part", build_pull_request_link("acme/gateway", 93),
        "Counters are shared across pods now. PR opened."], "tenant-limits"),
    Commit("19 10:25", "gateway", "Share the counters through Redis", "tenant-limits"),
    PullRequest("19 10:30", "acme/gateway#93", "mine", {
        "title": "Per-tenant rate limits", "headRefName": "tenant-limits", "requested": ["omar"]}),
    Session("19 16:50", "pipeline", "Nightly export duplicates", [
        "finance sees some rows twice in the nightly export", "Retries append instead of overwriting.",
        "make it idempotent then", [build_tool_call("Edit", file_path="jobs/export.py"), build_interruption()]]),
    Session("20 13:45", "sdk", "Changes since 2.4", [
        "what's changed since 2.4? told Tomas he can count on a release candidate Friday, his team is stuck without it",
        "Nine commits, none of them breaking."]),
    Session("20 15:05", "pipeline", "Export rerun", [
        "I fixed the double rows by hand with an upsert, finance confirmed. how long does a rerun take?",
        "About 12 minutes."]),
    PullRequest("20 17:00", "acme/gateway#93", "mine", {"mergeable": "CONFLICTING"}),
    PullRequest("21 15:00", "acme/gateway#93", "merged"),
    PullRequest("22 12:00", "acme/ledger#219", "review", {"title": "Hotfix: month-end close skips credit notes"}),
]
WORK = {
    "split": Work("Fix test_three_way_split", "three.way.split", 4, 5),
    "sizing": Work("Send Priya the sizing estimate", "sizing", 4, 7, 7, "she'd have a sizing estimate Thursday",
                   "Priya's happy with the numbers I sent"),
    "keys": Work("Review acme/gateway#88", "gateway#88", 5, 6),
    "backfill": Work("Backfill December clickstream", "clickstream|december backfill", 5, 6,
                     closing_quote="Backfill December clickstream partitions"),
    "guest": Work("Decide whether a guest with a known email must log in", "known email|force a login", 6, 11,
                  quote="do we attach the order to it or force a login", closing_quote="product: force the login",
                  category="decision"),
    "changes": Work("Address the review of acme/ledger#212", "ledger#212", 7, 8),
    "postmortem": Work("Write the postmortem for Omar", "postmortem", 8, 12, 12, "Omar expects it by Tuesday",
                       "Add the postmortem for the January 8 outage"),
    "ci": Work("Fix CI on acme/storefront#340", "CI on acme/storefront#340", 11, 13),
    "tls": Work("Fix test_pinned_certificate", "pinned.certificate", 12, 14),
    "audit": Work("Send Marta the access list", "access list", 13, 18, 18, "I owe Marta the access list by Monday",
                  "Marta has her list"),
    "limit": Work("Review acme/infra#51", "infra#51", 13, 14),
    "merge": Work("Merge acme/storefront#340", "storefront#340", 14, 15),
    "redis": Work("Move the rate limit counters to Redis", "to redis", 15, 19,
                  quote="I wouldn't ship it before the counters move to Redis",
                  closing_quote="Counters are shared across pods now"),
    "export": Work("Make the nightly export idempotent", "idempotent", 19, 20,
                   closing_quote="I fixed the double rows by hand with an upsert"),
    "release": Work("Give Tomas a release candidate", "release candidate", 20, None, 22,
                    "told Tomas he can count on a release candidate Friday"),
    "conflict": Work("Resolve the conflicts of acme/gateway#93", "gateway#93", 20, 21),
    "hotfix": Work("Review acme/ledger#219", "ledger#219", 22),
}
FIRST_ACTIONS = {
    5: "split sizing", 6: "keys sizing", 7: "sizing", 8: "changes", 11: "postmortem guest", 12: "postmortem",
    13: "ci tls", 14: "limit", 15: "merge audit", 18: "audit", 19: "redis", 20: "export", 21: "release conflict",
    22: "release", 25: "release hotfix",
}
MEETINGS = [
    ("Standup", "4 09:30", 15, "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR"),
    ("1:1 with Priya", "7 11:00", 30, "FREQ=WEEKLY"),
    ("Sprint planning", "11 13:00", 90, "FREQ=WEEKLY;INTERVAL=2"),
    ("Incident review", "12 15:00", 60, ""),
    ("Audit walkthrough", "19 13:00", 180, ""),
]
# fmt: on
SCENARIO = Scenario(
    tuple(MODULES), [*EVENTS, *generate_routine_events(MODULES, EVENTS, 15)], WORK, FIRST_ACTIONS, meetings=MEETINGS
)
