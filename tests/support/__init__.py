"""Fixtures, builders and mock servers shared by the tests and benchmarks."""
