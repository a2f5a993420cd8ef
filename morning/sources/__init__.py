"""Sources read the user's data and return facts. They run in workers, and never write or format output."""
