"""People, the agents that they own, and tokens."""
