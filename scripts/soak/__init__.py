"""Runs real programs under the profiler. docs/guarantees.md describes it."""
