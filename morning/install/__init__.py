"""Adds morning to the scheduler and to Claude Code, removes it, and diagnoses the installation."""
