"""The `Document`, and its rendering as Markdown, as a page and for the hook."""
