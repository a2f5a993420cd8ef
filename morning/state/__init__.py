"""`state.db`: connections, migrations, the backup, and the tables that all features share."""
