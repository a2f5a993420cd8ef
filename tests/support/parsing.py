"""Extract values from CLI output."""

import re

UPGRADE_NOTICE_PATTERN = r"- New: .* sends the model up to 8 KB of each session.* To turn that off, .*"


def get_section(briefing, title):
    """Return the body under the level-2 heading `title`, or "" if there is no such heading."""
    match = re.search(rf"^## {re.escape(title)}\n(.*?)(?=^## |\Z)", briefing, re.MULTILINE | re.DOTALL)
    return match[1].strip() if match else ""


def get_texts(facts):
    return sorted(fact["text"] for fact in facts)


def get_additional_context(hook_output):
    return hook_output["hookSpecificOutput"]["additionalContext"]


def get_focus_steps(briefing):
    """Return the entries of Today's Focus without their details, and without the title of a workstream."""
    return re.findall(r"(?m)^- \[ \] (?:\*\*.*?\*\* )?(.*)", get_section(briefing, "Today's Focus"))


def mask_ids(text):
    """Return `text` without trailing ids, and with "ID" for the id in each resume command."""
    return re.sub(r"(?<=morning resume )\w{6}", "ID", re.sub(r" \(`\w{6}`\)", "", text))
