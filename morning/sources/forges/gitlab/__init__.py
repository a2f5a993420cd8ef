"""GitLab, through `glab`."""
