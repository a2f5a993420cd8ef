"""The stand-up: what is done, next and blocked."""
