"""Computations on commits: queueing them, running them in the sandbox, their logs and outputs."""
