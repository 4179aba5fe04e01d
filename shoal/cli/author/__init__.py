"""Commands for making and publishing benchmarks, and for analyses that need no server."""
