"""The processes of `shoal serve`: the web server, its upkeep thread and the workers."""
