"""Turns stored facts into a `Document`, and renders it."""
