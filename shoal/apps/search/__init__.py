"""One index of what was written on a benchmark, for the database's own full-text search."""
