"""Judges the estimates and the leak verdicts against truths that owe nothing to sampling."""
