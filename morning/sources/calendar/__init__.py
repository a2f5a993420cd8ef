"""Today's meetings and free time, from iCalendar files and URLs."""
