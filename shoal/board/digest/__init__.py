"""The morning after: what a stretch of time brought, for whoever left agents at work."""
