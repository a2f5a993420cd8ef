"""Monitors the Claude Code changelog, releases and docs for changes that affect the user."""
