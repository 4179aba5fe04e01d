"""Bare repositories and git's smart HTTP protocol. Imports no Django."""
