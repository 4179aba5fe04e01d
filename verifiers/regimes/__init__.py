"""A benchmark's regimes: ways to part its conditions into two sides, and how scores change with their mix.

The kind works out which side each condition is on: see `verifiers.kinds.profiles.regimes`.
"""
