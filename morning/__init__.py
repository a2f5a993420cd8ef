"""A daily briefing of what you left open in Claude Code sessions, git, GitHub and notes."""

__version__ = "0.3.0"
