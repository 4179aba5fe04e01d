"""`shoal runner`: taking a site's jobs over HTTP, with no database and no sight of any answer key."""
