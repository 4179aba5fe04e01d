"""Looking after a site: diagnosis, backup and restoring, checking its state, and clearing out."""
