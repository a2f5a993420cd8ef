from support.parsing import get_texts
from support.transcripts import build_prompt
from support.user import YESTERDAY

from morning.core.text import compute_key


def get_commit_subjects(user):
    return get_texts(user.get_facts("git", "commit"))


def test_without_roots_only_repositories_with_interactive_sessions_are_read(user):
    used_repository = user.create_repository("used")
    unused_repository = user.create_repository("unused")
    user.configure(git={"roots": []})
    user.create_commit(used_repository, "Seen", files={"src/a": ""})
    user.create_commit(unused_repository, "Unseen")
    user.write_session(["hello"], cwd=used_repository / "src")
    user.write_session([build_prompt("script", origin=None)], cwd=unused_repository, entrypoint="sdk-cli")
    assert [(fact["project"], fact["text"]) for fact in user.get_facts("git")] == [("used", "Seen")]


def test_rebase_and_stash_do_not_duplicate_commits(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "switch", "-c", "feature")
    user.create_commit(repository, "Old", "2026-12-01T12:00")
    user.create_commit(repository, "New")
    user.run_git(repository, "push", "origin", "feature")
    user.run_git(repository, "branch", "backup")
    user.run_git(repository, "switch", "main")
    user.create_commit(repository, "Upstream", email="other@example.com")
    user.run_git(repository, "rebase", "main", "feature", GIT_COMMITTER_DATE="2027-01-04T18:00Z")
    user.write_file(repository / "scratch", "x")
    user.run_git(repository, "stash", "-u", GIT_AUTHOR_DATE="2027-01-04T19:00Z", GIT_COMMITTER_DATE="2027-01-04T19:00Z")
    assert get_commit_subjects(user) == ["New"]


def test_commits_are_collected_once_across_worktrees_clones_and_detached_heads(user):
    repository = user.create_repository()
    user.create_repository("empty")
    user.create_commit(repository, "Shared")
    user.run_git(repository, "clone", repository, repository.with_name("copy"))
    worktree = repository.with_name("a-tree")
    user.run_git(repository, "worktree", "add", "--detach", worktree)
    user.create_commit(worktree, "In the worktree")
    user.run_git(repository, "switch", "--detach")
    user.create_commit(repository, "Detached")
    assert get_commit_subjects(user) == ["Detached", "In the worktree", "Shared"]
    assert {fact["project"] for fact in user.get_facts("git")} == {"api"}


def test_same_subject_in_two_projects_is_not_deduplicated(user):
    for project_name in ("api", "site"):
        user.create_commit(user.create_repository(project_name), "Bump the year")
    assert get_commit_subjects(user) == ["Bump the year"] * 2


def test_mailmap_co_author_and_committer_of_claude_identify_the_user(user):
    repository = user.create_repository()
    mailmap = "Sam <sam@work.example> <old@example.com>\r\nSam <sam@work.example> <SAM@example.com>\r\n"
    user.create_commit(repository, "Mapped", email="old@example.com", files={".mailmap": mailmap})
    user.create_commit(repository, "Paired\n\nco-authored-by: S <Old@example.com>", email="kim@example.com")
    user.create_commit(repository, "Quoted\n\nCo-authored-by: S <old@example.com>\n\nText.", email="kim@example.com")
    user.create_commit(repository, "Only committed by the user", email="kim@example.com")
    user.create_commit(repository, "By Claude", email="noreply@anthropic.com")
    user.run_git(repository, "config", "user.email", "kim@example.com")
    user.create_commit(repository, "By Claude for Kim", email="noreply@anthropic.com")
    user.run_git(repository, "config", "--unset", "user.email")
    keys = {fact["text"]: fact["id"] for fact in user.get_facts("git", "commit")}
    assert sorted(keys) == ["By Claude", "Mapped", "Paired"]
    authored_at = int(user.parse_time(YESTERDAY).timestamp())
    assert compute_key("commit", "old@example.com", authored_at, "Mapped").startswith(keys["Mapped"])


def test_nested_worktree_is_not_an_uncommitted_file_but_its_changes_are(user):
    repository = user.create_repository(with_remote=True)
    user.run_git(repository, "worktree", "add", ".claude/worktrees/x")
    user.write_file(repository / ".claude/worktrees/x/new.py", "")
    assert [fact["file_names"] for fact in user.get_facts("git", "uncommitted")] == [["new.py"]]
