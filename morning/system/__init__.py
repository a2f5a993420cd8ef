"""The only code that starts processes, fetches URLs or writes files."""
