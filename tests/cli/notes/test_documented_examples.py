import shutil

from support.docs import PROJECT_ROOT, extract_code_blocks
from support.parsing import get_section


def test_example_notes_and_example_source_appear_in_briefing(user):
    terrain, decision_log, session_report = extract_code_blocks("notes.md", "markdown")
    (source_module,) = extract_code_blocks("architecture.md", "python")
    (registry_line,) = extract_code_blocks("architecture.md", "text")
    user.write_terrain(terrain)
    user.write_file(user.archive / "Decision-Log.md", decision_log)
    user.write_report("2027-01-04", session_report)
    shutil.copytree(PROJECT_ROOT / "morning", user.home / "copy/morning")
    user.write_file("copy/morning/sources/disk.py", source_module)
    registry_path = user.home / "copy/morning/sources/registry.py"
    registry_path.write_text(registry_path.read_text().replace("\nSOURCES = (\n", f"\nSOURCES = (\n{registry_line}"))
    user.env["PYTHONPATH"] = str(user.home / "copy")

    briefing = user.run_without_model()
    assert "GB free" in get_section(briefing, "Disk")
    assert "Signed contract, sent Dec 28: waiting 8 days" in briefing
    assert "Domain rebrand: overdue by 3 days" in briefing
    assert "Send the export sample: due Fri Jan 8" in briefing
