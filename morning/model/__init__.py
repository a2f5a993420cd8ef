"""The isolated `claude -p` call, and the checks on what the model states."""
