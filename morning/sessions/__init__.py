"""Coding agents' sessions: their digests, and the loops that they left open."""
