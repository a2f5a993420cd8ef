"""One run, from the schedule to the published briefing."""
