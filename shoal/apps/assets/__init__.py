"""Weights and outside data that routes may name, and their jobs then read."""
