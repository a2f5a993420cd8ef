"""Workstreams: a project and a branch, with everything about it. They are computed from facts, and never stored."""
