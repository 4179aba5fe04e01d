"""Analyses of results that were published elsewhere."""
