"""The searchable history of sessions, commits and closed loops."""
