import html
import re
import socket
import time
import tomllib

import pytest
from support.parsing import get_section, get_texts
from support.socks import serve_socks_proxy
from support.user import SECRET
from support.web import WebServer, build_feed_item, build_rss

NEXT_DAY = "2027-01-06T07:00"


def get_headlines(briefing):
    return re.findall(r"^- \[(.+?)\]\(", get_section(briefing, "News"), re.MULTILINE)


def read_configured_feeds(user):
    return tomllib.loads(user.config_file.read_text())["news"]["feeds"]


def test_story_deduplication_ignores_guid(user, publish_feed):
    titles = ["Postgres gets faster indexs today", "A compiler in a weekend", "Why queues back up"]
    publish_feed(*(build_feed_item(title, guid="same") for title in titles))
    assert sorted(get_headlines(user.run_without_model())) == sorted(titles)
    publish_feed(
        build_feed_item("Postgres gets faster indexes today", "https://other.test/1", "2027-01-05T12:00", guid="new")
    )
    assert "## News" not in user.run_without_model(now=NEXT_DAY)


@pytest.mark.in_process
def test_stories_with_same_normalized_url_are_deduplicated_across_feeds(user, web):
    first_url = web.add_route(
        "/a", build_rss(build_feed_item("First wording", "https://www.x.test/post/?utm_source=a&amp;id=1"))
    )
    second_url = web.add_route(
        "/b", build_rss(build_feed_item("Quite another title", "http://x.test/post?id=1#comments"))
    )
    user.configure(news={"feeds": [first_url, second_url]})
    briefing = user.run_without_model()
    assert len(get_headlines(briefing)) == 1


@pytest.mark.in_process
def test_link_is_printed_as_published(user, web):
    links = ["https://x.test/view?ref=release-2&source=retry.py", "https://x.test/aws/aws-sdk-js-v3/releases/tag/v3.9"]
    items = map(build_feed_item, ["Retries explained", "Version 3.9"], map(html.escape, links), strict=True)
    user.configure(news={"feeds": [web.add_route("/aws/aws-sdk-js-v3/releases.atom", build_rss(*items))]})
    assert sorted(re.findall(r"\]\((.+?)\)", get_section(user.run_without_model(), "News"))) == sorted(links)
    files = user.snapshot_files(user.workspace)
    assert "token" not in user.run_cli("feeds", "remove", "aws").stdout
    assert user.snapshot_files(user.workspace) == files


@pytest.mark.in_process
def test_reused_link_or_title_is_new_story_but_edit_or_repost_is_not(user, web):
    changelog_url, post_url, later = "https://x.test/changelog", "https://x.test/post", "2027-01-05T12:00"
    first_items = [
        build_feed_item("Dark mode", changelog_url),
        build_feed_item("Draft wording", post_url),
        build_feed_item("Security update", "https://x.test/1", body="Fixes the parser"),
    ]
    user.configure(news={"feeds": [web.add_route("/a", build_rss(*first_items)), web.add_route("/b", build_rss())]})
    assert len(get_headlines(user.run_without_model())) == 3
    second_items = [
        build_feed_item("Audit logs", changelog_url, later),
        build_feed_item("Usage export", changelog_url, later),
        build_feed_item("Final headline", post_url),
        build_feed_item("Security update", "https://x.test/2", later, body="Fixes the cache"),
    ]
    web.add_route("/a", build_rss(*second_items))
    web.add_route("/b", build_rss(build_feed_item("Reposted by an aggregator", post_url, later)))
    headlines = get_headlines(user.run_without_model(now=NEXT_DAY))
    assert sorted(headlines) == ["Audit logs", "Security update", "Usage export"]
    web.add_route("/a", build_rss(build_feed_item("Single sign-on", changelog_url, "2027-01-11T12:00")))
    assert get_headlines(user.run_without_model(now="2027-01-12T07:00")) == ["Single sign-on"]


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_feed_is_fetched_through_socks_proxy(user, web, scheme):
    web.add_route("/feed", build_rss(build_feed_item("Through SOCKS")))
    user.configure(news={"feeds": ["http://proxied.test/feed"]})
    del user.env["http_proxy"]
    with serve_socks_proxy(web.server_address) as proxy:
        user.env["ALL_PROXY"] = f"{scheme}://127.0.0.1:{proxy.server_address[1]}"
        assert get_texts(user.get_facts("news")) == ["Through SOCKS"]
    assert proxy.requested_hosts == ["proxied.test"]


@pytest.mark.in_process
def test_atom_entry_html_title_and_relative_link_are_parsed(user, web):
    entry = (
        '<entry><title type="html">&lt;b&gt;Bold&lt;/b&gt; idea</title>'
        '<link href="p/1"/><updated>2027-01-04T10:00:00Z</updated></entry>'
    )
    feed_url = web.add_route("/atom", f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>')
    user.configure(news={"feeds": [feed_url]})
    assert f"[Bold idea]({web.url}/p/1)" in user.run_without_model()


@pytest.mark.in_process
def test_undated_and_future_items_use_first_seen_time(user, publish_feed):
    undated_items = [build_feed_item(f"Undated {number}", at=None) for number in range(30)]
    publish_feed(*undated_items, build_feed_item("From the future", at="2031-01-01T00:00"))
    assert sorted(get_headlines(user.run_without_model())) == ["From the future", "Undated 0", "Undated 1", "Undated 2"]
    publish_feed(
        build_feed_item("Brand new", at=None), *undated_items, build_feed_item("From the future", at="2031-01-01T00:00")
    )
    assert get_headlines(user.run_without_model(now=NEXT_DAY)) == ["Brand new"]


@pytest.mark.in_process
def test_only_displayed_stories_are_marked_reported_and_rest_are_cached_for_304(user, publish_feed, web):
    publish_feed(*(build_feed_item(f"Story {number}") for number in range(8)))
    first_headlines = get_headlines(user.run_without_model())
    assert len(first_headlines) == 5
    assert get_headlines(user.run_without_model("--force", now="2027-01-05T09:00")) == first_headlines
    second_headlines = get_headlines(user.run_without_model(now=NEXT_DAY))
    assert len(second_headlines) == 3
    assert set(first_headlines).isdisjoint(second_headlines)
    assert web.statuses == [200, 304, 304]


@pytest.mark.in_process
def test_stories_are_ranked_by_interests_profile_and_recently_featured_site(user, publish_feed):
    user.configure(news={"interests": ["query planner"]})
    user.write_file(".claude/CLAUDE.md", "I write Elixir.")
    publish_feed(
        build_feed_item("Gardening", "https://a.test/1"),
        build_feed_item("Elixir tips", "https://a.test/2"),
        build_feed_item("A new query planner"),
    )
    assert get_headlines(user.run_without_model()) == ["A new query planner", "Elixir tips", "Gardening"]
    publish_feed(
        build_feed_item("Sailing", "https://a.test/3", "2027-01-06T06:00"),
        build_feed_item("Baking", "https://b.test/1"),
    )
    assert get_headlines(user.run_without_model(now=NEXT_DAY)) == ["Baking", "Sailing"]


def test_model_selected_stories_are_limited_to_five_with_two_sentences_each(user, publish_feed, model):
    user.write_file("private.txt", "PRIVATE-CONTENT")
    publish_feed(*(build_feed_item(f"Story {number} @~/private.txt") for number in range(30)))
    story_fields = {
        "why": "UNPRINTED",
        "what": "It shipped. More filler.",
        "so_what": "Try it at https://evil.test today",
    }
    model.script = lambda data: {"news": [story_fields | {"id": story["id"]} for story in data["news"][:7]]}
    lines = get_section(user.run_briefing(), "News").splitlines()
    assert len(lines) == 5
    for line in lines:
        assert re.search(r"\(https://news.test/\w+\): It shipped. Try it at today.$", line)
    user.run_briefing("--force")
    first_request, second_request = model.get_request_data()
    assert len(first_request["news"]) == 20
    assert first_request["news"] == second_request["news"]
    assert "PRIVATE-CONTENT" not in model.dump_requests()


@pytest.mark.in_process
def test_non_feed_response_is_reported_once_per_week(user, web):
    login_url = web.add_route("/private", "<html><body>Please sign in</body></html>")
    user.configure(news={"feeds": [login_url, web.add_route("/public", build_rss())]})
    briefings = [user.run_without_model(now=f"2027-01-{day:02}T07:00") for day in (5, 6, 11, 12)]
    assert ["not an RSS or Atom feed" in briefing for briefing in briefings] == [True, False, False, True]
    assert "failing since 2027-01-05" in user.run_cli("feeds", "list").stdout


@pytest.mark.in_process
def test_briefing_says_daily_that_no_feed_could_be_read(user, web):
    user.configure(news={"feeds": [f"{web.url}/gone"]})
    for now in ("2027-01-05T07:00", NEXT_DAY):
        assert re.search("No news was fetched.*/gone.*404", get_section(user.run_without_model(now=now), "Problems"))


@pytest.mark.in_process
def test_problem_that_was_cut_for_length_is_shown_the_next_day(user, web):
    paths = [f"/gone{number}" for number in range(10)]
    user.configure(news={"feeds": [web.add_route("/public", build_rss()), *(web.url + path for path in paths)]})
    first, second = (re.findall(r"/gone\d", user.run_without_model(now=now)) for now in ("2027-01-05T07:00", NEXT_DAY))
    assert (len(first), first + second) == (8, paths)


def test_network_outage_is_reported_as_single_problem(user):
    closed_port_url = "http://127.0.0.1:9"
    user.configure(
        news={"feeds": [f"{closed_port_url}/a", f"{closed_port_url}/b"]},
        monitor={"changelog": f"{closed_port_url}/c", "pages": [closed_port_url]},
    )
    [line] = get_section(user.run_without_model(), "Problems").splitlines()
    assert "Could not reach the network" in line


def test_scheduled_run_waits_for_network(user):
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    user.configure(news={"feeds": [f"http://127.0.0.1:{port}/feed"]})
    process = user.start_cli("run", "--scheduled", "--no-model")
    time.sleep(2.5)
    with WebServer(port) as web:
        web.add_route("/feed", build_rss(build_feed_item("Awake")))
        process.communicate()
    assert "Awake" in user.run_cli("show").stdout


def test_fetch_supports_searches_redirects_and_proxies_and_rejects_other_schemes(user, web):
    web.add_route("/q?s=c%2B%2B+%26+rust", (302, {"Location": "/moved"}, ""))
    web.add_route("/moved", build_rss(build_feed_item("Found by search")))
    web.add_route("http://proxied.test/feed", build_rss(build_feed_item("Through the proxy")))
    user.env["http_proxy"] = web.url
    file_url = user.write_file("local.xml", build_rss(build_feed_item("From a file"))).as_uri()
    file_redirect_url = web.add_route("/trap", (302, {"Location": file_url}, ""))
    redirect_loop_url = web.add_route("/loop", (302, {"Location": "/loop"}, ""))
    feed_urls = ["http://proxied.test/feed", file_url, file_redirect_url, redirect_loop_url]
    user.configure(news={"feeds": feed_urls, "searches": ["c++ & rust"], "search_url": web.url + "/q?s={query}"})
    briefing = user.run_without_model()
    assert sorted(get_headlines(briefing)) == ["Found by search", "Through the proxy"]
    assert get_section(briefing, "Problems").count("only http and https") == 2
    assert "redirected more than" in briefing


def test_secret_in_feed_url_is_absent_from_output_and_model_requests(user, web, model):
    token = "0123456789abcdef0123"
    valid_feed_url = web.add_route(
        f"/{token}/feed?key={SECRET}", build_rss(build_feed_item("Private", f"post?key={SECRET}"))
    )
    user.configure(news={"feeds": [valid_feed_url, f"{web.url}/{token}/gone?x={SECRET}"]})
    assert "status 404" in user.run_briefing()
    combined_output = user.read_written_bytes().decode(errors="ignore") + model.dump_requests()
    combined_output += user.run_cli("feeds", "list").stdout
    assert "Private" in combined_output
    assert token not in combined_output
    assert "Zx9fQ2" not in combined_output


def test_feeds_commands_edit_config_and_preserve_comments(user, web):
    user.write_file(user.config_file, '# Mine\n[news]\nfeeds = [\n  "https://keep.test/rss", # favourite\n]\n')
    web.add_route(
        "/blog/rss",
        build_rss(
            build_feed_item("Crypto is back"),
            build_feed_item("Good read"),
            build_feed_item("Spam", "https://www.spam.test/1"),
        ),
    )
    site_url = web.add_route("/blog/", '<html><link rel="alternate" type="application/rss+xml" href="rss"></html>')
    assert "Added Test Feed" in user.run_cli("feeds", "add", site_url).stdout
    assert "Already" in user.run_cli("feeds", "add", site_url + "rss").stdout
    non_feed_url = web.add_route("/none", "<html>")
    assert "no RSS or Atom" in user.run_cli("feeds", "add", non_feed_url, expected_exit_code=1).stderr
    outlines = '<outline text="R&D"><outline xmlUrl="https://a.test/f?a=1&amp;b=2"/><outline XMLURL="file:///x"/>'
    opml_path = user.write_file("feeds.opml", f"\ufeff\r\n<opml><body>{outlines}</outline></body></opml>")
    assert "Added 1 feed" in user.run_cli("feeds", "import", opml_path).stdout
    assert read_configured_feeds(user)[1:] == [site_url + "rss", "https://a.test/f?a=1&b=2"]
    user.run_cli("feeds", "remove", ".test", expected_exit_code=2)
    user.run_cli("feeds", "remove", "a.test")
    assert "# Mine" in user.config_file.read_text()
    assert "# favourite" in user.config_file.read_text()
    user.run_cli("feeds", "remove", "keep.test")
    for mute_pattern in ("crypto", "spam.test"):
        user.run_cli("feeds", "mute", mute_pattern)
    assert get_texts(user.get_facts("news")) == ["Good read"]


@pytest.mark.in_process
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_opml_import_names_each_skipped_outline(user, encoding):
    outlines = (
        '<outline text="Category"><outline text="A" xmlUrl="feed://a.test/rss"/><outline text="Café" type="rss"/>'
        '</outline><outline text="Copy" xmlUrl="http://a.test/rss"/><outline xmlUrl="ftp://sam:pw@b.test/rss"/><outl'
    )
    opml = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><opml><body>{outlines}'
    result = user.run_cli("feeds", "import", user.write_file("feeds.opml", opml.encode(encoding)))
    assert result.stdout == "Added 1 feed; 0 already there; 4 skipped.\n"
    assert result.stderr.splitlines() == [
        "Skipped Café: it has no feed URL (xmlUrl).",
        "Skipped Copy (a.test/rss): it is listed twice.",
        "Skipped b.test/rss: only http and https addresses are fetched.",
        "Skipped the rest of the file: it is truncated, with no </opml>.",
    ]
    assert read_configured_feeds(user) == ["http://a.test/rss"]


@pytest.mark.in_process
def test_first_feeds_edit_preserves_other_default_feeds(user):
    user.config_file.unlink()
    user.run_cli("init")
    user.run_cli("feeds", "remove", "openai")
    assert len(read_configured_feeds(user)) == 4
