"""Which result counts for each entrant, and the final ranking of those."""
