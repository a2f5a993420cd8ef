"""Has the model summarise the most important changes, in concurrent batches."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct, structs

from morning.core.config import Config
from morning.core.facts import ClaudeCodeChange
from morning.core.source_records import ModelCallRecord
from morning.model.budget import ENVELOPE_BYTES, ByteBudget, encode_prompt_data, measure_prompt_bytes
from morning.model.call import (
    ModelRequest,
    build_reply_schema,
    call_model_with_retries,
    decode_reply,
    get_max_call_seconds,
)
from morning.model.statements import PromptFact, Statement, validate_statement
from morning.system.deadline import suspend_timeout

_MAX_BATCH_BYTES = 80_000
_MAX_BATCHES = 4
_MAX_STATEMENTS_PER_BATCH = 20


class MonitorReply(Struct, frozen=True):
    changes: list[Statement]


def summarize_changes(
    changes: list[ClaudeCodeChange], config: Config
) -> tuple[list[ClaudeCodeChange], list[ModelCallRecord], set[str]]:
    """Return `changes` with `model_summary` set, a record of each call, and the ids of the changes to send again.

    `changes` must be in order of importance. Those past the last batch, or in a failed one, get no summary.
    The model's picks are returned first, in its order. Call it from the task's own thread.
    """
    batches = _build_batches(changes)
    with suspend_timeout(get_max_call_seconds(config.claude)), ThreadPoolExecutor(_MAX_BATCHES) as executor:
        outcomes = list(executor.map(partial(_summarize_batch, config=config), batches))
    summaries = {statement.evidence[0]: statement.text for statements, _ in outcomes for statement in statements}
    summarized = [structs.replace(change, model_summary=summaries.get(change.id, "")) for change in changes]
    pick_indexes = {change_id: index for index, change_id in enumerate(summaries)}
    summarized.sort(key=lambda change: pick_indexes.get(change.id, len(pick_indexes)))
    records = [record for _, record in outcomes]
    return summarized, records, {fact["id"] for fact in _select_retry_facts(batches, records)}


def _select_retry_facts(batches: list[list[PromptFact]], records: list[ModelCallRecord]) -> list[PromptFact]:
    """Return the facts of the failed `batches` or, if one timed out, only its more important half."""
    retry_facts = []
    for batch, record in zip(batches, records, strict=True):
        if record.has_timed_out:
            return batch[: len(batch) // 2]
        if record.error:
            retry_facts += batch
    return retry_facts


def _build_batches(changes: list[ClaudeCodeChange]) -> list[list[PromptFact]]:
    batches: list[list[PromptFact]] = []
    budget = ByteBudget(0)
    for change in changes:
        prompt_fact = {"id": change.id, "where": change.origin, "text": change.text, "concerns_user": change.relevance}
        if not budget.try_add(prompt_fact):
            if len(batches) == _MAX_BATCHES:
                break
            batches.append([])
            budget = ByteBudget(_MAX_BATCH_BYTES, used_bytes=ENVELOPE_BYTES + measure_prompt_bytes(prompt_fact))
        batches[-1].append(prompt_fact)
    return batches


def _summarize_batch(batch: list[PromptFact], config: Config) -> tuple[list[Statement], ModelCallRecord]:
    """Return the model's statements that `batch` supports, and the record of the call."""
    data, schema = encode_prompt_data({"changes": batch}), build_reply_schema(MonitorReply)
    request = ModelRequest(config.claude, config.monitor.model, "monitor", data, schema)
    reply, record = decode_reply(call_model_with_retries(request), MonitorReply)
    if reply is None:
        return [], record
    prompt_facts = {prompt_fact["id"]: prompt_fact for prompt_fact in batch}
    validated = (validate_statement(statement, prompt_facts) for statement in reply.changes[:_MAX_STATEMENTS_PER_BATCH])
    return list(filter(None, validated)), record
