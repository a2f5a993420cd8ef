"""Pull requests, review requests and assigned issues, read through the GitHub CLI."""
