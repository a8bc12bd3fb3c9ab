"""Runs real programs under the profiler. docs/soak.md describes it."""
