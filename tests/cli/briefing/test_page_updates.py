"""`Briefing.html` follows the day's changes, and has everything that the Markdown only counts."""

import re
import shutil
from datetime import UTC, datetime

import pytest
from support.browser import find_chromium, launch_browser
from support.calendars import write_calendar
from support.loops import FAILING_RUN
from support.transcripts import build_answer, build_tool_call
from support.user import User

LUNCH = "2027-01-05T13:00"


def read_page(user):
    return (user.workspace / "Briefing.html").read_text()


def list_focus_entries(user):
    """Return the position and the first word of each entry of the page's focus."""
    return re.findall(r'data-position="(.)">\s*<p class="action">\s*(?:<strong>)?(\w+)', read_page(user))


@pytest.fixture
def repository(user):
    user.write_terrain("## Today\n- Alpha task\n- Bravo task\n- Charlie task\n## Now\n- Delta task\n")
    repository = user.create_repository(with_remote=True)
    user.run_without_model()
    return repository


def test_mark_rewrites_only_the_latest_page_and_starts_no_git(user, repository):
    other_files = user.snapshot_files(user.archive), user.read_briefing()
    user.install_fake_program("git", "sys.exit(1)")
    user.run_cli("done", "1", now=LUNCH)
    assert list_focus_entries(user) == [("2", "Bravo"), ("3", "Charlie"), ("+", "Delta")]
    assert "Tue Jan 5 at 13:00" in read_page(user)
    user.run_cli("snooze", "2", "friday", now=LUNCH)
    user.run_cli("dismiss", "3", now=LUNCH)
    user.run_cli("reopen", "1", now=LUNCH)
    assert list_focus_entries(user)[:2] == [("1", "Alpha"), ("+", "Delta")]
    user.run_cli("add", "Call the bank", now=LUNCH)
    assert "Call the bank" in read_page(user)
    assert user.get_program_calls("git") == []
    assert (user.snapshot_files(user.archive), user.read_briefing()) == other_files


@pytest.mark.in_process
@pytest.mark.parametrize("command", [["open"], ["run", "--scheduled"]])
def test_open_and_a_later_slot_show_new_work_without_a_model(user, repository, model, command):
    user.env["BROWSER"] = shutil.which("true")
    user.create_commit(repository, "Add the export", "2027-01-05T10:00")
    user.run_cli(*command, now=LUNCH)
    assert "Add the export" in read_page(user)
    assert "Add the export" not in user.read_briefing()
    assert model.api.requests == []


@pytest.mark.in_process
@pytest.mark.parametrize("cause", ["other machine", "next day", "unwritable"])
def test_mark_succeeds_when_the_page_is_not_rewritten(user, repository, cause):
    page, item_id, path = read_page(user), user.get_loop_ids()["Alpha task"], user.workspace / "Briefing.md"
    if cause == "other machine":
        path.write_text(re.sub(r"morning:\w{8}", "morning:00000000", path.read_text()))
    elif cause == "unwritable":
        (user.workspace / ".Briefing.html.morning-tmp").mkdir()
    assert "Done" in user.run_cli("done", item_id, now="2027-01-06T06:00" if cause == "next day" else LUNCH).stdout
    assert read_page(user) == page


@pytest.mark.in_process
def test_rewrite_keeps_the_model_s_words_and_an_edited_page_but_not_a_newly_excluded_project(user, model):
    user.write_terrain("## Today\n- Alpha task\n- Bravo task\n")
    user.create_commit(user.create_repository("zebra"), "Cap the backoff")

    def cite(data, name, text):
        return {"text": text, "evidence": [fact["id"] for fact in data["facts"] if name in fact["text"]][-1:]}

    model.script = lambda data: {
        "focus": [cite(data, "Bravo", "Finish the Bravo task first."), cite(data, "Alpha", "Do the Alpha task.")],
        "activity": [cite(data, "backoff", "Retries no longer run away.")],
    }
    user.run_briefing()
    user.write_file("Briefing/Briefing.html", read_page(user) + "My own words")
    user.run_cli("done", "2", now=LUNCH)
    assert "Finish the Bravo task first." in read_page(user)
    assert "Retries no longer run away." in read_page(user)
    assert any("My own words" in path.read_text() for path in user.archive.glob("*-kept-*.html"))
    user.configure(exclude=["zebra"])
    user.run_cli("reopen", "2", now=LUNCH)
    assert [text for text in ("zebra", "Retries", "backoff") if text in read_page(user)] == []


@pytest.mark.in_process
def test_first_chart_counts_two_weeks_of_sessions(user):
    for day in range(22, 32):
        user.write_session([f"Migrate table {day}", build_answer("Done.")], at=f"2026-12-{day}T12:00")
    user.run_without_model()
    assert "<span>10 sessions</span>" in read_page(user)


@pytest.fixture(scope="module")
def heavy_user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("heavy").resolve() / "home")
    for index in range(10):
        repository = user.create_repository(f"project{index}", with_remote=True)
        user.create_commit(repository, f"Subject{index}x")
    edit = build_tool_call("Edit", file_path=f"{repository}/amounts.py")
    user.write_session(["round it", edit, *FAILING_RUN, build_answer("AnswerText")], repository, "2027-01-04T18:00")
    user.write_terrain(
        "## Today\n- Pay rent\n## Now\n" + "".join(f"- Loop{index}x of the notes\n" for index in range(22))
    )
    write_calendar(user, "2027-01-05", [(f"{hour:02}00", f"{hour:02}30", f"Meeting{hour}x") for hour in range(8, 20)])
    user.configure(commands=[{"name": f"Broken{index}x", "run": [f"missing{index}"]} for index in range(9)])
    user.run_without_model()
    return user


@pytest.fixture
def phone_page(heavy_user, tmp_path):
    """Return a phone-sized browser page, and the URL of `Briefing.html` in a copy of the workspace."""
    if not find_chromium():
        pytest.skip("needs chromium on PATH")
    shutil.copytree(heavy_user.workspace, tmp_path / "copy")
    options = {"viewport": {"width": 390, "height": 800}, "timezone_id": "UTC"}
    with launch_browser() as browser, browser.new_page(**options) as page:
        yield page, (tmp_path / "copy/Briefing.html").as_uri()


def test_heavy_day_is_complete_and_touchable_on_a_phone(heavy_user, phone_page):
    page, url = phone_page
    page.goto(url)
    markdown, expected = heavy_user.read_briefing(), {"Meeting": 12, "Subject": 10, "Loop": 22, "Broken": 9}

    def count_names(text):
        return {name: len(set(re.findall(rf"{name}\d+x", text))) for name in expected}

    assert count_names(page.inner_text("main")) == count_names(markdown) != expected
    shown_loop_count = sum(loop["id"] in markdown for loop in heavy_user.get_facts("notes"))
    assert int(re.search(r"(\d+) other open loops", markdown)[1]) >= 22 - shown_loop_count
    assert "4 more meetings" in page.locator("summary").all_inner_texts()
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    text = page.inner_text("main")
    assert count_names(text) == expected
    assert re.findall(r"morning (?:facts|loops|now|open)", text) == []
    assert "amounts.py" in page.locator(".card").first.inner_text()
    assert "AnswerText" not in text
    assert 'class="card"' not in (heavy_user.archive / "2027-01-05-Briefing.html").read_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = [element.bounding_box() for element in page.locator("a, button, summary").all()]
    assert min(min(box["width"], box["height"]) for box in boxes) >= 44
    assert page.locator("a[href*=Terrain]").first.evaluate("link => link.href") == url.replace(
        "Briefing.html", "Terrain.md"
    )


def test_page_marks_the_reader_s_time_and_says_when_it_is_old(phone_page):
    page, url = phone_page
    page.clock.set_fixed_time(datetime(2027, 1, 5, 10, 45, tzinfo=UTC))
    page.goto(url)
    assert "Meeting11x" in page.inner_text("li.next")
    assert page.locator("li.over").count() == 3
    assert float(page.get_attribute(".timeline .now", "x").rstrip("%")) == pytest.approx(100 * 2.75 / 12, abs=0.1)
    assert " old" not in page.inner_text("header")
    page.clock.set_fixed_time(datetime(2027, 1, 8, 9, tzinfo=UTC))
    page.reload()
    assert "Updated Tue Jan 5 at 07:00. This page is 3 days old." in page.inner_text("header")
    assert page.locator("li.next").count() == 0
