"""Making a benchmark folder from a lab's own file, and a small one from a benchmark's public data."""
