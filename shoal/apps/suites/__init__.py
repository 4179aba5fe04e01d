"""Several benchmarks that one method is run on, with one table."""
