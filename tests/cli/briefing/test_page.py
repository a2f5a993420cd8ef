"""`Briefing.html` in real Chromium, and `morning open`."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect
from support.browser import find_chromium, launch_browser
from support.calendars import write_calendar
from support.user import User

TODAY = date(2027, 1, 5)
TOMORROW = "2027-01-06T07:00"
MARKUP = "\"'></title><img src=x onerror=alert(1)>{{7*7}}"
SESSION_ID = "11111111-2222-4333-8444-555555555555"


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    with launch_browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def page_url(tmp_path_factory):
    """Return the URL of a page with `MARKUP` in a prompt, a task, a commit subject and a meeting title."""
    user = User(tmp_path_factory.mktemp("page").resolve() / "home")
    repository = user.create_repository("api<b>")
    user.create_commit(repository, "Add retries", at="2027-01-03T15:00")
    user.run_without_model("--daily", now="2027-01-04T07:00")
    user.create_commit(repository, f"Escape {MARKUP}")
    user.write_session(
        [f"Render {MARKUP}", "I promised Dana the load test numbers by tomorrow."],
        cwd=repository,
        session_id=SESSION_ID,
    )
    user.write_terrain(f"## Today\n- Check {MARKUP} {'W' * 80}\n")
    write_calendar(user, str(TODAY), [("0900", "1000", MARKUP), ("0930", "1100", "Planning")])
    user.run_without_model()
    return (user.workspace / "Briefing.html").as_uri()


def test_markup_stays_text_and_page_loads_nothing(browser, page_url):
    with browser.new_page() as page:
        requested_urls, console_messages = [], []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.on("console", lambda message: console_messages.append(message.text))
        page.goto(page_url)
        assert page.locator("h2").first.text_content() == "Today's Focus"
        for selector in (".focus", ".calendar ul", ".timeline", ".activity"):
            assert MARKUP in page.locator(selector).text_content()
        assert page.locator(".chart .project").text_content().split() == ["api<b>", "2", "commits,", "1", "session"]
        assert page.locator("img, b, [style], [onerror]").count() == 0
        assert (requested_urls, console_messages) == ([page_url], [])
        page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'isRun = true'}))")
        assert page.evaluate("window.isRun") is None


def test_keyboard_copies_command_and_expands_details(browser, page_url):
    with browser.new_page(permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto(page_url)
        page.get_by_role("button", name="morning resume").first.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Copied")
        assert re.fullmatch(r"morning resume \w{6}", page.evaluate("navigator.clipboard.readText()"))
        expect(page.locator("details p").first).to_be_hidden()
        page.locator("summary").first.press("Enter")
        expect(page.locator("details p").first).to_be_visible()


def test_page_is_readable_at_390_px_without_javascript_and_in_print(browser, page_url):
    options = {"java_script_enabled": False, "viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
    with browser.new_page(**options) as page:
        page.goto(page_url)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.get_by_role("button").count() == 0
        assert "morning resume" in page.locator(".focus").inner_text()
        expect(page.locator("body")).to_have_css("color", "rgb(237, 235, 231)")
        page.emulate_media(media="print")
        expect(page.locator("body")).to_have_css("color", "rgb(29, 28, 26)")
        assert page.locator("details p").first.evaluate("element => element.checkVisibility()")


def open_briefing(user, *arguments):
    """Run `morning open`, and return the URL that the browser gets."""
    user.install_fake_program("browser", "")
    user.env["BROWSER"] = "browser"
    user.run_cli("open", *arguments, now=TOMORROW)
    return user.get_program_calls("browser")[-1][0]


def test_open_finds_each_day_and_foreign_page_is_backed_up_once(user):
    assert "no briefing yet" in user.run_cli("open", expected_exit_code=1).stderr
    content = "<h1>Café</h1>\r\n".encode("utf-16")
    latest_path = user.write_file("Briefing/Briefing.html", content)
    backup_path = re.search(r"kept in (\S+\.html)", user.run_without_model())[1]
    assert (user.workspace / backup_path).read_bytes() == content
    assert "kept" not in user.run_without_model(now=TOMORROW)
    assert "No browser could open" in user.run_cli("open", expected_exit_code=1).stderr
    assert open_briefing(user) == latest_path.as_uri()
    assert open_briefing(user, "tuesday") == (user.archive / "2027-01-05-Briefing.html").as_uri()
    assert "no briefing for 2027-01-01" in user.run_cli("open", "2027-01-01", expected_exit_code=1).stderr


def test_page_failure_keeps_briefing_and_outdated_page_is_not_opened(user):
    user.run_without_model()
    (temporary_path := user.workspace / ".Briefing.html.morning-tmp").mkdir()
    assert "2027-01-06" in user.run_without_model(now=TOMORROW)
    assert open_briefing(user) == (user.workspace / "Briefing.md").as_uri()
    temporary_path.rmdir()
    assert "The page for 2027-01-06 was not written" in user.run_without_model(now="2027-01-07T07:00")
