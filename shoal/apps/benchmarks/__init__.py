"""Benchmarks, their verifier versions, references and maintainers."""
