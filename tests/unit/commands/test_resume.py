import json

from morning.commands.resume_prompt import build_initial_prompt
from morning.history.records import HistoryEntry


def test_initial_prompt_of_long_session_has_first_and_latest_entries():
    entries = [HistoryEntry(str(index), "prompt", 0, f"{index} {'@/$<é' * 100}") for index in range(500)]
    prompt = build_initial_prompt("-p", entries)
    record = json.loads(prompt.partition('id="1">')[2].removesuffix("</pasted_content>"))
    assert len(prompt.encode()) < 25_000
    assert [record["entries"][index]["text"] for index in (0, -1)] == [entries[0].text, entries[-1].text]
