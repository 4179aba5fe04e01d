"""The append-only log of events, and reading it as a feed."""
