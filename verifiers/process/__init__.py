"""A verifier as a program: the one that a server starts, and the one in an exported Harbor task."""
