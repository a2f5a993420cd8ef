"""Maintains Claude Code's memory: the model proposes line edits, and guards decide which are applied."""
