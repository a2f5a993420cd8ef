"""Converts the model's proposals to edits, each with its evidence and any guard failure."""

from collections.abc import Callable
from pathlib import Path

from morning.core.source_records import MemoryEdit
from morning.core.text import compute_key, count_shared_keywords, remove_control_characters, tokenize_text
from morning.core.time import get_local_date
from morning.memory.discovery import ProjectMemory
from morning.memory.guards import MAX_LINE_LENGTH, SESSION_ID_LENGTH, Proposal, check_proposal, get_cited_session_ids
from morning.memory.lines import compute_hash, split_lines
from morning.privacy.redaction import redact_secrets
from morning.privacy.sanitization import sanitize_prose
lazy from morning.memory.support import Statement, Support, extract_statements, find_support

MAX_PROMPT_LENGTH = 600  # Of each prompt that the model receives.
MAX_PROPOSAL_COUNT = 500

_MAX_REASON_LENGTH = 200
_MAX_QUOTE_LENGTH = 220
_MAX_QUOTE_COUNT = 5

# Returns the statements in the user's recent commits to a main checkout.
type CommitReader = Callable[[str], list[Statement]]


def build_edits(
    proposals: list[Proposal], sent_memories: list[ProjectMemory], read_commits: CommitReader
) -> list[MemoryEdit]:
    """Convert `proposals`. Drop those for a file outside `sent_memories`, so that even `accept` cannot write to it."""
    memories_by_path = {str(path): memory for memory in sent_memories for path in memory.files}
    edits = (
        _build_edit(proposal, memories_by_path[proposal.file], read_commits)
        for proposal in proposals[:MAX_PROPOSAL_COUNT]
        if proposal.file in memories_by_path
    )
    return [edit for edit in edits if edit]


def _build_edit(proposal: Proposal, memory: ProjectMemory, read_commits: CommitReader) -> MemoryEdit | None:
    """Return the edit for `proposal`, or None if it changes nothing or a line exceeds `MAX_LINE_LENGTH`."""
    data = memory.files[Path(proposal.file)]
    old_line = proposal.old
    new_line = proposal.new if proposal.new.strip() else ""
    is_duplicate = not old_line and new_line in split_lines(data)
    if old_line == new_line or is_duplicate or max(len(old_line), len(new_line)) > MAX_LINE_LENGTH:
        return None
    guard_failure = check_proposal(proposal, memory, data)
    support = Support([], guard_failure) if guard_failure else _find_proposal_support(proposal, memory, read_commits)
    # A commit is named by its hash only, because its subject may concern an excluded subdirectory.
    commits = {statement.origin for statement in support.statements if statement.origin.startswith("commit ")}
    directories = {directory for prompt in memory.prompts for directory in (prompt.directory, prompt.main_checkout)}
    return MemoryEdit(
        key=compute_key("edit", proposal.file, old_line, *tokenize_text(new_line)),
        path=proposal.file,
        project_directory=str(memory.project_directory),
        old_line=redact_secrets(old_line),
        new_line=redact_secrets(remove_control_characters(new_line)).replace("\r", "").strip("\n"),
        reason=sanitize_prose(proposal.reason, _MAX_REASON_LENGTH),
        evidence=_select_quotes(memory, get_cited_session_ids(proposal), new_line or old_line) + sorted(commits),
        hash_before=compute_hash(data),
        guard_failure=support.guard_failure,
        session_directories=sorted(directories),
    )


def _find_proposal_support(proposal: Proposal, memory: ProjectMemory, read_commits: CommitReader) -> Support:
    """Search the sessions that `proposal` cites, and the user's commits to their projects."""
    cited_ids = get_cited_session_ids(proposal)
    cited_prompts = [prompt for prompt in memory.prompts if prompt.session_id[:SESSION_ID_LENGTH] in cited_ids]
    main_checkouts = sorted({prompt.main_checkout for prompt in cited_prompts})
    statements = [statement for main_checkout in main_checkouts for statement in read_commits(main_checkout)]
    origins = {statement.origin for statement in statements} | {prompt.session_id for prompt in cited_prompts}
    for prompt in memory.prompts:
        statements += extract_statements(prompt.text, prompt.timestamp, prompt.session_id)
    return find_support(proposal.old, proposal.new, statements, origins)


def _select_quotes(memory: ProjectMemory, session_ids: set[str], line: str) -> list[str]:
    """Return, for each of `session_ids`, the prompt in `memory` that shares the most keywords with `line`."""
    quotes_by_session = {}
    # In ascending order, so that each session's best match is assigned last.
    for prompt in sorted(
        memory.prompts, key=lambda prompt: count_shared_keywords(prompt.text[:MAX_PROMPT_LENGTH], line)
    ):
        if (session_id := prompt.session_id[:SESSION_ID_LENGTH]) in session_ids:
            quote = f"{session_id}, {get_local_date(prompt.timestamp)}: {prompt.text}"
            quotes_by_session[session_id] = sanitize_prose(quote, _MAX_QUOTE_LENGTH)
    return list(quotes_by_session.values())[:_MAX_QUOTE_COUNT]
