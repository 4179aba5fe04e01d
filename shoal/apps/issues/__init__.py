"""Pieces of work, and claims on them."""
