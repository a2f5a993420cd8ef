"""The transcript format of each coding agent."""
