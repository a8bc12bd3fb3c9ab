"""Measures what heapsieve and its peers cost, and holds the figures against the targets."""
