"""The user's settings and their defaults."""

import datetime
import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

type Timeout = Annotated[float, Meta(gt=0, le=86400)]
type Delay = Annotated[float, Meta(ge=0, le=3600)]
type NonEmpty = Annotated[str, Meta(min_length=1)]
type DateOrder = Literal["dmy", "mdy"]

_CLAUDE_CODE_REPOSITORY = "https://raw.githubusercontent.com/anthropics/claude-code/main"
_DOCS_PAGES = (
    "headless", "cli-reference", "hooks", "settings", "settings-reference", "env-vars", "memory", "permissions",
    "skills", "mcp", "sub-agents",
)  # fmt: skip
_TIME_FORMATS = ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p")
_MIN_WEEKDAY_LENGTH = 3


class ClaudeConfig(Struct, frozen=True):
    command: NonEmpty = "claude"
    model: NonEmpty = "opus"
    timeout: Timeout = 180
    kill_after: Delay = 15
    retry_delays: tuple[Delay, ...] = (5, 15, 60)


class GitConfig(Struct, frozen=True):
    roots: tuple[NonEmpty, ...] = ()
    authors: tuple[NonEmpty, ...] = ()


class ForgeConfig(Struct, frozen=True):
    enabled: bool = True
    repositories: tuple[Annotated[str, Meta(pattern=r"^[^/:]+(/[^/:]+)+$|^\*$")], ...] = ()


class HeadingsConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """More heading names for each role."""

    today: tuple[NonEmpty, ...] = ()
    now: tuple[NonEmpty, ...] = ()
    next: tuple[NonEmpty, ...] = ()
    later: tuple[NonEmpty, ...] = ()
    waiting: tuple[NonEmpty, ...] = ()
    decisions: tuple[NonEmpty, ...] = ()
    deadlines: tuple[NonEmpty, ...] = ()
    done: tuple[NonEmpty, ...] = ()


class NotesConfig(Struct, frozen=True):
    terrain: str = "Terrain.md"
    reminders: str = "Reminders.md"
    decisions: str = "Documents/Field-Notes/Decision-Log.md"
    reports: str = "Documents/Field-Notes/Logs"
    drafts: str = "Documents/Content-Pipeline/Drafts"
    include: tuple[NonEmpty, ...] = ()
    date_order: DateOrder | None = None
    headings: HeadingsConfig = field(default_factory=HeadingsConfig)


class SessionsConfig(Struct, frozen=True):
    model: str = "sonnet"  # "" turns the analysis off, and leaves the rules.
    codex: bool = False  # Opt-in, since it sends what was typed to one vendor's tool to another vendor.
    directories: Annotated[tuple[NonEmpty, ...], Meta(max_length=20)] = ()  # More of Claude Code's config directories.

    def is_agent_enabled(self, name: str) -> bool:
        """Return the value of the switch `name`. An agent that has no switch is always read."""
        return getattr(self, name, True)

    def list_opt_ins(self) -> list[str]:
        """Return each switch that is on, and each of `directories`."""
        return [*(name for name in self.__struct_fields__ if getattr(self, name) is True), *self.directories]


class HistoryConfig(Struct, frozen=True):
    days: Annotated[int, Meta(ge=0, le=36500)] = 400


class MemoryConfig(Struct, frozen=True):
    apply: Literal["auto", "review"] = "auto"
    model: NonEmpty = "haiku"
    verification_model: NonEmpty = "sonnet"


class NewsConfig(Struct, frozen=True):
    feeds: tuple[NonEmpty, ...] = (
        "https://simonwillison.net/atom/entries/",
        "https://github.blog/changelog/feed/",
        "https://huggingface.co/blog/feed.xml",
        "https://openai.com/news/rss.xml",
        "https://hnrss.org/frontpage?points=100",
    )
    searches: tuple[NonEmpty, ...] = ()
    search_url: Annotated[str, Meta(pattern=r"\{query\}")] = "https://hnrss.org/newest?q={query}"
    interests: tuple[NonEmpty, ...] = ()
    mute: tuple[NonEmpty, ...] = ()


class MonitorConfig(Struct, frozen=True):
    changelog: str = f"{_CLAUDE_CODE_REPOSITORY}/CHANGELOG.md"
    releases: str = f"{_CLAUDE_CODE_REPOSITORY}/feed.xml"
    pages: tuple[str, ...] = tuple(f"https://code.claude.com/docs/en/{page}.md" for page in _DOCS_PAGES)
    model: NonEmpty = "sonnet"

    @property
    def urls(self) -> list[str]:
        return [url for url in dict.fromkeys([self.changelog, self.releases, *self.pages]) if url]


class CalendarConfig(Struct, frozen=True):
    sources: Annotated[tuple[NonEmpty, ...], Meta(max_length=20)] = ()
    working_hours: tuple[str, str] = ("09:00", "17:00")

    @property
    def working_times(self) -> tuple[datetime.time, datetime.time]:
        start, end = (_parse_time("calendar.working_hours", text) for text in self.working_hours)
        if start >= end:
            raise ValueError(f"calendar.working_hours ends at {end:%H:%M}, which is not after {start:%H:%M}")
        return start, end


class CommandConfig(Struct, frozen=True):
    name: NonEmpty
    run: Annotated[tuple[str, ...], Meta(min_length=1)]
    timeout: Timeout = 30
    format: Literal["text", "items"] = "text"


class Config(Struct, frozen=True):
    workspace: NonEmpty = "~/Briefing"
    archive: str = "Documents/Field-Notes"
    time: str = "07:00"
    days: Annotated[tuple[str, ...], Meta(min_length=1)] = tuple(name[:3] for name in WEEKDAY_NAMES)
    exclude: tuple[NonEmpty, ...] = ()
    deliver: tuple[str, ...] = ()
    source_timeout: Timeout = 60
    claude: ClaudeConfig = field(default_factory=ClaudeConfig)
    git: GitConfig = field(default_factory=GitConfig)
    github: ForgeConfig = field(default_factory=ForgeConfig)
    gitlab: ForgeConfig = field(default_factory=ForgeConfig)
    sessions: SessionsConfig = field(default_factory=SessionsConfig)
    history: HistoryConfig = field(default_factory=HistoryConfig)
    notes: NotesConfig = field(default_factory=NotesConfig)
    memory: MemoryConfig = field(default_factory=MemoryConfig)
    news: NewsConfig = field(default_factory=NewsConfig)
    monitor: MonitorConfig = field(default_factory=MonitorConfig)
    calendar: CalendarConfig = field(default_factory=CalendarConfig)
    commands: Annotated[tuple[CommandConfig, ...], Meta(max_length=20)] = ()

    def resolve_path(self, path: str) -> Path:
        """Return `path` made absolute. It is relative to the workspace, which is relative to the home directory."""
        joined = os.path.join(Path.home(), os.path.expanduser(self.workspace), os.path.expanduser(path))
        return Path(os.path.normpath(joined))

    @property
    def workspace_path(self) -> Path:
        return self.resolve_path("")

    @property
    def session_directories(self) -> list[str]:
        return [str(self.resolve_path(directory)) for directory in self.sessions.directories]

    @property
    def latest_briefing_path(self) -> Path:
        return self.resolve_path("Briefing.md")

    def get_archive_path(self, day: datetime.date, name: str = "Briefing") -> Path:
        return self.resolve_path(self.archive) / f"{day}-{name}.md"

    @property
    def run_time(self) -> datetime.time:
        return _parse_time("time", self.time)

    @property
    def run_weekdays(self) -> list[int]:
        """The indexes of `days`, where Monday is 0."""
        return sorted({_parse_weekday(day) for day in self.days})

    def get_next_run_time(self, after: datetime.datetime) -> datetime.datetime:
        days = (after.date() + datetime.timedelta(days=offset) for offset in range(8))
        run_days = (day for day in days if day.weekday() in self.run_weekdays)
        run_times = (datetime.datetime.combine(day, self.run_time).astimezone() for day in run_days)
        return next(run_time for run_time in run_times if run_time > after)


def _parse_time(key: str, text: str) -> datetime.time:
    normalized = text.replace(" ", "").replace(".", ":")
    for time_format in _TIME_FORMATS:
        try:
            return datetime.time.strptime(normalized, time_format).replace(second=0)
        except ValueError:
            continue
    raise ValueError(f'{key} = "{text}" is not a time of day. Write it like "07:00"')


def _parse_weekday(text: str) -> int:
    for index, name in enumerate(WEEKDAY_NAMES):
        if len(text) >= _MIN_WEEKDAY_LENGTH and name.startswith(text.strip().lower()):
            return index
    raise ValueError(f'"{text}" in days is not a weekday. Write it like "mon"')
