"""Serving only so many requests at once. The others wait in a fair line, or are told when to try again."""
