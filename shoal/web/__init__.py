"""Pages, and git over HTTP."""
