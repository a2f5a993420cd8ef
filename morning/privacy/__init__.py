"""What may be read, stored and shown: `exclude`, redaction, and what Claude may read."""
