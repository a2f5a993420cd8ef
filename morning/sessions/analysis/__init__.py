"""The model call that reads new turns for what they left open."""
