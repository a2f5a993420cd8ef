"""Open items, which the command line and the manual call loops: tracking, merging and progress."""
