"""The git source: the user's commits, unpushed branches and uncommitted files."""
