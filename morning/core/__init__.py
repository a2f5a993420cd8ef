"""Records, configuration and pure functions. Imports nothing from the other packages."""
