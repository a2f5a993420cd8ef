"""Reads stories from RSS, Atom and JSON feeds."""
