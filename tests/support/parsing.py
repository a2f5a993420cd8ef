"""Extract values from CLI output."""

import re

UPGRADE_NOTICE_PATTERN = r"- New: .* sends the model up to 8 KB of each session.* To turn that off, .*"


def get_section(briefing, title):
    """Return the body under the level-2 heading `title`, or "" if there is no such heading."""
    match = re.search(rf"^## {re.escape(title)}\n(.*?)(?=^## |\Z)", briefing, re.MULTILINE | re.DOTALL)
    return match[1].strip() if match else ""


def get_texts(facts):
    return sorted(fact["text"] for fact in facts)


def get_focus_without_closures(briefing):
    """Return Today's Focus without the notices that name a closed loop or one that looks done."""
    return re.sub(r"(?m)^(?:Closed: |“.*” looks done: ).*", "", get_section(briefing, "Today's Focus"))


def get_additional_context(hook_output):
    return hook_output["hookSpecificOutput"]["additionalContext"]
