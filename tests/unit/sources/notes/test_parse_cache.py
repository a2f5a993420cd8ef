from datetime import date, timedelta

from msgspec import structs
from support.builders import build_request

from morning.core.config import Config, NotesConfig
from morning.sources.notes.source import collect_notes


def test_cached_items_equal_parsed_items_on_every_day(tmp_path):
    notes = {
        "2027-01-08": "- [ ] Undated\n- [ ] Send by Friday\n- [x] Checked\n",
        "Uncued": "- [ ] Review the 2027-01-20 notes\n",
        "Yearless": "- [ ] Renew by Feb 3\n",
        "Created": "- [ ] Order parts, added Mar 9, due 2029-01-01\n",
        "Start": "- [ ] Prune 🛫 2027-02-10 📅 2027-02-20\n",
        "Scheduled": "- [ ] Sweep ⏳ 2027-03-01\n",
        "Logseq": "- TODO Rotate keys\n  SCHEDULED: <2027-01-11 Mon .+1w>\n",
        "Checked": "- [x] Pay 📅 2027-01-15\n",
        "Prose": "No task here.\n",
    }
    for name, text in notes.items():
        (tmp_path / f"{name}.md").write_text(text)
    config = Config(workspace=str(tmp_path), notes=NotesConfig(include=(str(tmp_path),)))
    state, stored, unparsed_day_count = "", set(), 0
    for offset in range(130):
        request = build_request(date(2027, 1, 5) + timedelta(days=offset), config)
        result = collect_notes(structs.replace(request, state=state, item_scopes=[fact.scope for fact in stored]))
        state, stored = result.state, {*result.facts, *(fact for fact in stored if fact.scope in result.skipped_scopes)}
        assert stored == set(collect_notes(request).facts), request.now
        unparsed_day_count += not result.facts
    assert unparsed_day_count > 100
