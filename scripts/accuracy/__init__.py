"""Measures how near the estimates come to the truth."""
