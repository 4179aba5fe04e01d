"""Sending a benchmark's events to other programs, signed and in order."""
