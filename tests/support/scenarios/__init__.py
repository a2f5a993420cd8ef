"""Simulated weeks of work, with the ground truth for each morning."""
