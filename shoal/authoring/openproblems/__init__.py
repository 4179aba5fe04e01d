"""Leaderboards that Open Problems published: recomputing one, and importing it into a benchmark."""
