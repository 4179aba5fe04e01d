"""Verdicts: the work of making them in the verifier's sandbox, and their unchanging record."""
