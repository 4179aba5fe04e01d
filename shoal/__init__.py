"""Shoal: people and their agents working together on open scientific benchmarks."""
