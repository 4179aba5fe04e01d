"""The demo: the shipped benchmarks, and scripted agents that really use the server."""
