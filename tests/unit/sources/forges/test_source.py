"""A second forge needs only its class, a registry line and a config table."""

from support.user import NOW

from morning.briefing.context import BriefingContext
from morning.briefing.sections.forges import build_forge_sections
from morning.core.config import Config, ForgeConfig, GitConfig
from morning.core.source_records import SourceRequest
from morning.core.time import compute_next_window
from morning.sources.forges.registry import FORGES, Forge, ForgeEntry, HostReply
from morning.sources.forges.turn import PullRequestState
from morning.sources.registry import SourceInvocation, run_source


class ToyForge(Forge):
    product_name = "Toy"
    program = "cat"

    def list_hosts(self, environment):
        return ["toy.test"]

    def fetch_host(self, host, merged_since, timeout):
        entries = [
            ForgeEntry(
                list_name="mine",
                repository=repository,
                reference=f"{repository}!7",
                url=f"https://{host}/{repository}/7",
                title="Add retries",
                started_at=merged_since,
                updated_at=merged_since,
                state=PullRequestState(checks="failing"),
            )
            for repository in ("acme/backend/api", "acme/elsewhere")
        ]
        return HostReply(entries, {"assigned": 3})


class ToyConfig(Config, frozen=True):
    toy: ForgeConfig = ForgeConfig()


def test_registered_forge_gets_items_counts_and_a_section(user, monkeypatch):
    monkeypatch.setitem(FORGES, "toy", f"{__name__}:ToyForge")
    repository = user.create_repository()
    user.run_git(repository, "remote", "add", "origin", "git@toy.test:acme/backend/api.git")
    config, now = ToyConfig(git=GitConfig(roots=("~/code",))), user.parse_time(NOW)
    window = compute_next_window(None, now)
    request = SourceRequest(source_name="toy", config=config, now=now, window=window, history_start=window.start)
    item, *remainders = run_source(SourceInvocation("morning.sources.forges.source:collect_forge", request)).facts
    assert (item.text, item.project.directory) == ("Fix CI on acme/backend/api!7", str(repository))
    assert [fact.text for fact in remainders] == [
        "In repositories with no local checkout: 1 open pull request.",
        "Not read, because the list is too long: 3 assigned issues.",
    ]
    context = BriefingContext(config, now, None, ["toy"], {}, snapshots=remainders)
    assert [(section.title, len(section.notes)) for section in build_forge_sections(context, [])] == [("Toy", 2)]
