"""Finds the spans of secrets in text, for `morning.privacy.redaction`.

Each finder locates candidates with a substring search, which is far faster than a pattern, and then examines a bounded
number of characters around each. Patterns are strings that `re` compiles and caches on first use.
"""
