"""A benchmark's folder and its benchmark.toml."""
