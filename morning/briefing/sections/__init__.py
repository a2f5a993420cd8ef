"""Builds each section of the briefing `Document`."""
