"""Generate repositories, transcripts and notes of a given size for a test user, from fixed seeds."""

import json
import os
import random
import subprocess
import time
import uuid
from datetime import UTC, date, datetime, timedelta

from support.user import EMAIL

NOW = time.time()
HOUR = 3600
DAY = 86400
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in ("a", "e", "i", "o", "u", "an", "er")]
_rng = random.Random(0)
VOCABULARY = ["".join(_rng.choices(_SYLLABLES, k=_rng.randint(1, 4))) for _ in range(5000)]


def generate_text(rng, word_count):
    return " ".join(rng.choices(VOCABULARY, k=word_count))


def generate_repository(user, name, commit_count, last_commit_at, interval):
    """Create a repository with two unpushed commits and one untracked file. `user` authors 2 in 3 commits."""
    repository = user.create_repository(name)
    rng = random.Random(name)
    commands = []
    for index in range(commit_count):
        committer = f"Sam <{EMAIL}>" if (commit_count - index) % 3 else "Kim <kim@example.com>"
        subject = f"{generate_text(rng, 6)} {name}"
        content = generate_text(rng, 20)
        committed_at = int(last_commit_at - (commit_count - 1 - index) * interval)
        commands.append(
            f"commit refs/heads/main\ncommitter {committer} {committed_at} +0000\ndata {len(subject)}\n{subject}\n"
            f"M 644 inline src/{index % 40}.py\ndata {len(content)}\n{content}\n"
        )
    fast_import = ["git", "-C", repository, "fast-import", "--quiet"]
    subprocess.run(fast_import, input="".join(commands).encode(), env=user.env, check=True)
    user.run_git(repository, "checkout", "--force", "main")
    user.run_git(repository, "remote", "add", "origin", f"https://git.test/{name}")
    user.run_git(repository, "update-ref", "refs/remotes/origin/main", "main~2")
    user.write_file(repository / "scratch.txt", "x")
    for path in (repository, *repository.rglob("*")):
        os.utime(path, (last_commit_at, last_commit_at))
    user.run_git(repository, "status")
    os.utime(repository / ".git", (last_commit_at, last_commit_at))
    return repository


def generate_transcript(user, cwd, size_bytes, ended_at, prompt_prefix=""):
    """Write turns of one prompt and ten tool calls. Tool results are most of the bytes, as in real transcripts."""
    rng = random.Random(f"{cwd} {ended_at}")
    session_id = str(uuid.UUID(int=rng.getrandbits(128), version=4))
    outputs = [generate_text(rng, word_count) for word_count in (40, 100, 200, 400, 1800)]
    path = user.get_project_directory(cwd) / f"{session_id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:

        def write_record(role, content, **fields):
            record_id = uuid.UUID(int=rng.getrandbits(128))
            message = {"role": role, "content": content}
            if role == "assistant":
                usage = {"input_tokens": 1200, "output_tokens": 80}
                message |= {"id": f"msg_{record_id.hex}", "model": "claude-opus-4-5", "usage": usage}
            timestamp = datetime.fromtimestamp(ended_at - 2 * HOUR * max(0, 1 - bytes_written / size_bytes), UTC)
            record = {
                "isSidechain": False,
                "type": role,
                "message": message,
                "uuid": str(record_id),
                **fields,
                "timestamp": f"{timestamp:%Y-%m-%dT%H:%M:%S}.000Z",
                "entrypoint": "cli",
                "cwd": str(cwd),
                "sessionId": session_id,
                "requestId": f"req_{record_id.hex}",
                "version": "2.1.358",
                "gitBranch": "main",
            }
            file.write(json.dumps(record, separators=(",", ":")) + "\n")

        tool_call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": "ls"}}
        while (bytes_written := file.tell()) < size_bytes:
            write_record("user", prompt_prefix + generate_text(rng, 25))
            for output in rng.choices(outputs, k=10):
                write_record("assistant", [tool_call])
                tool_result = {"tool_use_id": "toolu_1", "type": "tool_result", "content": output}
                write_record("user", [tool_result], toolUseResult={"stdout": output})
            write_record("assistant", [{"type": "text", "text": generate_text(rng, 80)}])
    os.utime(path, (ended_at, ended_at))
    return path


def generate_workload(user, repository_count, transcript_count, transcript_bytes=2_000_000):
    """Create repositories, 1 in 5 with commits in the last day, and transcripts, 1 in 10 from the last week."""
    repositories = []
    for index in range(repository_count):
        age = 2 * HOUR if index % 5 == 0 else (2 + index % 50) * DAY
        repositories.append(generate_repository(user, f"project{index}", 300, NOW - age, 5 * HOUR))
    for index in range(transcript_count):
        if index % 10 == 0:
            age = 6.5 * DAY * index / transcript_count + HOUR
        else:
            age = (8 + 21 * index / transcript_count) * DAY
        generate_transcript(user, repositories[index // 2 % repository_count], transcript_bytes, NOW - age)


def generate_notes(line_count):
    rng = random.Random(line_count)
    lines = []
    for index in range(line_count):
        due_suffix = f", due {date.today() + timedelta(days=index % 300 - 20)}" if index % 4 == 0 else ""
        heading = f"## {('Now', 'Next', 'Waiting On', 'Later')[index // 50 % 4]}"
        checkbox = "[x]" if index % 7 == 0 else "[ ]"
        lines.append(f"- {checkbox} {generate_text(rng, 7)}{due_suffix}" if index % 50 else heading)
    return "\n".join(lines) + "\n"


def generate_vault(user, note_count):
    """Write notes of about 2 KB. A tenth are daily, a fifth have checked tasks, and 1% an open dated one."""
    rng = random.Random(note_count)
    (user.home / "vault").mkdir()
    for index in range(note_count):
        name, day = f"area {index % 200}/{generate_text(rng, 4)} {index}", date.today() - timedelta(days=index // 10)
        lines = [f"{generate_text(rng, 40)}\n" for _ in range(6)]
        if index % 10 == 0:
            name = f"daily/{day}"
            lines += [f"- [{box}] {generate_text(rng, 6)}" for box in "xxx "]
        elif index % 5 == 1:
            lines += [f"- [x] {generate_text(rng, 6)} 📅 {day}" for _ in range(3)]
        if index % 100 == 1:
            lines.append(f"- [ ] {generate_text(rng, 6)} 📅 {date.today() + timedelta(days=index // 100)}")
        user.write_file(f"vault/{name}.md", "\n".join(lines) + "\n")
    user.configure(notes={"include": ["~/vault"]})


def generate_branches(user, repository, branch_count, recent_count):
    """Add branches of one commit to a `generate_repository` result. The recent ones are unpushed, and the rest pushed.

    Each edits a file that `main` also edits later, so that ruling out a squash merge needs their patches.
    """
    rng = random.Random(branch_count)
    main_commits = [line.split() for line in user.run_git(repository, "log", "--format=%H %ct", "main").splitlines()]
    recent_commits = [commit for commit in main_commits if int(commit[1]) > NOW - 10 * DAY]
    old_commits = [commit for commit in main_commits if int(commit[1]) < NOW - 30 * DAY]
    commands = []
    for index in range(branch_count):
        parent_hash, committed_at = rng.choice(recent_commits if index < recent_count else old_commits)
        subject, content = generate_text(rng, 6), generate_text(rng, 20)
        commands.append(
            f"commit refs/heads/topic{index}\ncommitter Sam <{EMAIL}> {int(committed_at) + 60} +0000\n"
            f"data {len(subject)}\n{subject}\nfrom {parent_hash}\n"
            f"M 644 inline src/{index % 40}.py\ndata {len(content)}\n{content}\n"
        )
        if index >= recent_count:
            commands.append(f"reset refs/remotes/origin/topic{index}\nfrom refs/heads/topic{index}\n\n")
    fast_import = ["git", "-C", repository, "fast-import", "--quiet"]
    subprocess.run(fast_import, input="".join(commands).encode(), env=user.env, check=True)
