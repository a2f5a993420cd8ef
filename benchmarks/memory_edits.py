"""Count the false and true memory edits that the guards and the verification call let through.

    python benchmarks/memory_edits.py write EDITS.json DIRECTORY
    python benchmarks/memory_edits.py score EDITS.json DIRECTORY

`write` saves each verification request as `DIRECTORY/requests/NN.txt`, with no label in it. Give each to a model that
sees nothing else, and save its structured output as `DIRECTORY/replies/NN.json`. `score` then reads those.

EDITS.json is a list of objects with `id`, `label` ("true" or "false"), `memory` (the lines of MEMORY.md), `old_line`
("" to append), `new_line` ("" to delete) and `sessions` (oldest first, each a list of the user's prompts in order).
Each is a project of its own. The proposer is the worst case: it marks every edit as automatic and cites every session.
"""

import argparse
import itertools
import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import msgspec

from morning.core.config import Config
from morning.core.text import compute_key
from morning.memory.discovery import INDEX_NAME, ProjectMemory
from morning.memory.guards import Proposal, check_file_edits
from morning.memory.proposals import build_edits
from morning.memory.source import list_prompt_entries
from morning.memory.verification import VerificationReply, build_verification_batch, check_verdicts
from morning.sessions.agents.dialogue import extract_typed_text
from morning.sessions.agents.parser import build_prompt
from morning.sessions.digests import TypedPrompt

START_TIMESTAMP = datetime(2026, 11, 9, 9).astimezone().timestamp()
PROMPT_INTERVAL_SECONDS = 60


def build_memory(case):
    """Return the memory of `case`, with its prompts as a digest would hold them. No name in it reveals its id."""
    root = Path("/", compute_key(case["id"]))
    checkout, timestamps = str(root / "project"), itertools.count(START_TIMESTAMP, PROMPT_INTERVAL_SECONDS)
    prompts = []
    for session_index, texts in enumerate(case["sessions"]):
        for text in texts:
            prompt = build_prompt("", next(timestamps), extract_typed_text(text))
            if prompt.text:
                prompts.append(
                    TypedPrompt(compute_key(root, session_index), checkout, checkout, prompt.timestamp, prompt.text)
                )
    index_data = "".join(f"{line}\n" for line in case["memory"]).encode()
    return ProjectMemory(root / "memory", prompts, {root / "memory" / INDEX_NAME: index_data})


def run_guards(case, memory):
    """Return the edit of `case`, or None if the product discards it, and its guard failure or ""."""
    [(path, data)] = memory.files.items()
    session_ids = [prompt.session_id for prompt in memory.prompts]
    proposal = Proposal(str(path), case["old_line"], case["new_line"], auto=True, reason="", sessions=session_ids)
    if not memory.prompts or not (edits := build_edits([proposal], [memory], lambda _: [])):
        return None, "it is discarded"
    return edits[0], edits[0].guard_failure or check_file_edits(edits, path.name, data)


def prepare_batches(cases, batch_size, *, skip_guards):
    """Return the guard failures by case id, the case ids by edit key, and the verification batches by file stem."""
    guard_failures, case_ids, candidates, prompts = {}, {}, [], {}
    for case in cases:
        edit, guard_failure = run_guards(case, memory := build_memory(case))
        if guard_failure and not (skip_guards and edit):
            guard_failures[case["id"]] = guard_failure
        else:
            case_ids[edit.key] = case["id"]
            candidates.append(edit)
            prompts[str(memory.directory)] = list_prompt_entries(memory)
    candidates.sort(key=lambda edit: edit.key)  # By hash, because the order of `cases` may reveal their labels.
    batches = {
        f"{number:02}": build_verification_batch(Config(), list(edits), prompts)
        for number, edits in enumerate(itertools.batched(candidates, batch_size, strict=False), start=1)
    }
    return guard_failures, case_ids, batches


def write_requests(batches, directory):
    for name in ("requests", "replies"):
        (directory / name).mkdir(parents=True)
    requests = {stem: batch.request for stem, batch in batches.items() if batch.edits}
    for stem, request in requests.items():
        sections = {
            "System prompt": request.system_prompt,
            "Input schema of the StructuredOutput tool": json.dumps(request.schema),
            "User message": request.message,
        }
        text = "\n".join(f"===== {title} =====\n{body}\n" for title, body in sections.items())
        (directory / "requests" / f"{stem}.txt").write_text(text, encoding="utf-8")
    print(f"Wrote {len(requests)} requests to {directory / 'requests'}.")


def read_review_reasons(batches, directory):
    """Return the verification outcome by edit key. A malformed reply is a failed call, and a missing one an error."""
    review_reasons = {}
    for stem, batch in batches.items():
        review_reasons |= batch.omitted
        if batch.edits:
            try:
                reply = msgspec.json.decode(
                    (directory / "replies" / f"{stem}.json").read_bytes(), type=VerificationReply
                )
            except msgspec.DecodeError:
                reply = None
            review_reasons |= {edit.key: check_verdicts(edit, reply) for edit in batch.edits}
    return review_reasons


def print_scores(cases, guard_failures, review_reasons):
    """Print the counts for each label, then each wrong outcome. Both mappings are by case id."""
    counts, errors = Counter(), []
    for case in cases:
        reason = guard_failures.get(case["id"]) or review_reasons[case["id"]]
        layer = "guards" if case["id"] in guard_failures else "verification"
        counts[case["label"], layer if reason else "applied"] += 1
        if bool(reason) == (case["label"] == "true"):
            errors.append(f"  {case['id']} ({case['label']}): {f'{layer}: {reason}' if reason else 'applied'}")
    for label in ("false", "true"):
        print(
            f"{label} edits: {counts[label, 'applied']} of {sum(case['label'] == label for case in cases)} applied; "
            f"the guards stopped {counts[label, 'guards']}, and verification {counts[label, 'verification']}"
        )
    print(*errors, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["write", "score"])
    parser.add_argument("path", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--batch-size", type=int, default=1, help="edits in a request; the same for both actions")
    parser.add_argument("--skip-guards", action="store_true", help="measure the verification call alone")
    arguments = parser.parse_args()
    cases = json.loads(arguments.path.read_bytes())
    if len({case["id"] for case in cases}) < len(cases) or {case["label"] for case in cases} - {"true", "false"}:
        parser.error('each `id` must be unique, and each `label` "true" or "false"')
    guard_failures, case_ids, batches = prepare_batches(cases, arguments.batch_size, skip_guards=arguments.skip_guards)
    try:
        if arguments.action == "write":
            write_requests(batches, arguments.directory)
        else:
            reasons = read_review_reasons(batches, arguments.directory)
            print_scores(cases, guard_failures, {case_ids[key]: reason for key, reason in reasons.items()})
    except OSError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
