"""The second model call, which judges whether the user stated an edit. It never sees the proposer's reason."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from morning.core.config import Config
from morning.core.source_records import MemoryEdit, MemoryPrompts, ModelCallRecord
from morning.model.budget import ENVELOPE_BYTES, ByteBudget, encode_prompt_data
from morning.model.call import ModelRequest, build_reply_schema, request_reply
from morning.privacy.sanitization import sanitize_prose

MAX_REQUEST_BYTES = 160_000
# Stored as an edit's `guard_failure`, where `store_proposals` recognises it.
UNSUPPORTED_REASON = "a second model did not confirm that you stated it"


# By the key of each edit, why it waits for review, or "" if it is verified.
type ReviewReasons = dict[str, str]


class Verdict(Struct, frozen=True):
    id: str
    is_supported: bool


class VerificationReply(Struct, frozen=True):
    verdicts: list[Verdict]


@dataclass(frozen=True)
class VerificationBatch:
    request: ModelRequest
    edits: list[MemoryEdit]  # Those in `request`.
    omitted: ReviewReasons  # For the others.


async def verify_edits(
    config: Config, edits: list[MemoryEdit], prompts: MemoryPrompts
) -> tuple[ReviewReasons, ModelCallRecord | None]:
    """Return the outcome for each of `edits`, and the record of the call, or None if no edit could be sent."""
    batch = build_verification_batch(config, edits, prompts)
    if not batch.edits:
        return batch.omitted, None
    reply, call_record = await request_reply(batch.request, VerificationReply)
    return batch.omitted | {edit.key: check_verdicts(edit, reply) for edit in batch.edits}, call_record


def build_verification_batch(config: Config, edits: list[MemoryEdit], prompts: MemoryPrompts) -> VerificationBatch:
    """Select the `edits` whose project's `prompts` all fit in the request, since any of them could be a retraction."""
    edits_by_directory = defaultdict(list)
    for edit in edits:
        edits_by_directory[str(Path(edit.path).parent)].append(edit)
    sent_edits, edit_entries, prompts_by_project = [], [], {}
    omitted: ReviewReasons = {}
    budget = ByteBudget(MAX_REQUEST_BYTES, used_bytes=ENVELOPE_BYTES)
    for number, (directory, project_edits) in enumerate(edits_by_directory.items(), start=1):
        # Two projects can have the same name.
        project = f"{sanitize_prose(Path(project_edits[0].project_directory).name)} #{number}"
        entries = [
            {"id": edit.id, "project": project, "old": edit.old_line, "new": edit.new_line} for edit in project_edits
        ]
        if directory not in prompts:
            omitted |= {edit.key: "there are no recent prompts to verify it against" for edit in project_edits}
        elif not budget.try_add([entries, {project: prompts[directory]}]):
            omitted |= {edit.key: "your prompts did not fit in the verification call" for edit in project_edits}
        else:
            sent_edits += project_edits
            edit_entries += entries
            prompts_by_project[project] = prompts[directory]
    data = encode_prompt_data({"edits": edit_entries, "prompts": prompts_by_project})
    model, schema = config.memory.verification_model, build_reply_schema(VerificationReply)
    return VerificationBatch(
        ModelRequest(config.claude, model, "memory-verification", data, schema), sent_edits, omitted
    )


def check_verdicts(edit: MemoryEdit, reply: VerificationReply | None) -> str:
    """Return why `edit` waits for review, or "" if `reply` supports it. `reply` is None if the call failed."""
    if reply is None:
        return "the verification call failed"
    verdicts = [verdict.is_supported for verdict in reply.verdicts if verdict.id == edit.id]
    if not verdicts:
        return "the verification call gave no verdict on it"
    return "" if all(verdicts) else UNSUPPORTED_REASON
