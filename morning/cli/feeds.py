"""Commands for feed subscriptions."""

from pathlib import Path
from typing import Annotated

import typer

from morning.cli.output import print_line, print_status, print_table
lazy from morning.commands.feeds import (
    edit_news_list,
    erase_removed_feed_tokens,
    find_news_config_value,
    get_feed_states,
)
lazy from morning.core.config_file import load_config
lazy from morning.core.paths import abbreviate_home
lazy from morning.core.text import format_count
lazy from morning.privacy.url_tokens import format_url_label, list_feed_urls, redact_url_tokens
lazy from morning.sources.news.discovery import discover_feed
lazy from morning.sources.news.opml import read_opml
lazy from morning.sources.news.stories import FeedState

app = typer.Typer(name="feeds", help="List and change your news feeds.", rich_markup_mode=None)


@app.command("list")
def list_feeds() -> None:
    """Show each feed and its health."""
    config = load_config()
    labels = list_feed_urls(config.news)
    rows = [(labels[url], state.title, _format_health(state)) for url, state in get_feed_states(config).items()]
    rows += [(format_url_label(entry) if "://" in entry else entry, "", "muted") for entry in config.news.mute]
    if rows:
        print_table(("Feed", "Title", "Health"), rows)
    else:
        print_status("No feeds. Add one with `morning feeds add ADDRESS`.")


@app.command("add")
def add_feed(url: Annotated[str, typer.Argument(metavar="ADDRESS", hidden=True)]) -> None:
    """Subscribe to a feed, or to a site that has one."""
    feed_url, title = discover_feed(url)
    outcome = "Added" if edit_news_list("feeds", add=[feed_url]) else "Already subscribed to"
    print_line(f"{outcome} {title or 'a feed'} ({format_url_label(feed_url)}).")


@app.command("remove")
def remove_news_config_value(query: Annotated[str, typer.Argument(metavar="NAME", hidden=True)]) -> None:
    """Drop a feed, a search or a mute.

    NAME is any part of it that no other has.
    """
    entry = find_news_config_value(load_config(), query)
    for key in ("mute", "feeds", "searches"):  # A muted feed is in two lists, and only its mute is removed.
        if edit_news_list(key, remove=entry):
            print_line(f"Removed {redact_url_tokens(entry, entry) if '://' in entry else entry} from news.{key}.")
            for path in erase_removed_feed_tokens(entry) if key == "feeds" else ():
                print_line(f"Its token is still in {abbreviate_home(path)}, which was not changed.")
            return


@app.command("import")
def import_feeds(opml_path: Annotated[str, typer.Argument(metavar="FILE", hidden=True)]) -> None:
    """Subscribe to every feed in an OPML file."""
    feeds = read_opml(Path(opml_path))
    added_count = edit_news_list("feeds", add=feeds.urls)
    skipped = f"; {len(feeds.skip_reasons)} skipped" if feeds.skip_reasons else ""
    print_line(f"Added {format_count(added_count, 'feed')}; {len(feeds.urls) - added_count} already there{skipped}.")
    for reason in feeds.skip_reasons:
        print_status(f"Skipped {reason}.")


@app.command("mute")
def mute_stories(pattern: Annotated[str, typer.Argument(metavar="WHAT", hidden=True)]) -> None:
    """Never show stories from a site, or with a phrase.

    WHAT is a site such as example.com, a phrase in the title, or a feed's address.
    """
    edit_news_list("mute", add=[pattern.strip()])
    print_line(f"Muted {pattern}. `morning feeds remove` undoes that.")


def _format_health(state: FeedState) -> str:
    if state.error:
        return f"failing since {state.failing_since}: {state.error}"
    return f"ok, read {state.last_read_on}" if state.last_read_on else "not read yet"
