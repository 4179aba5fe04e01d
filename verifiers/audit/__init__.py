"""The audit: can a benchmark be won with no biology? docs/author/audit.md has the rules.

A kind makes and scores the `entries`, `judging` turns their checks into a `report`, and `findings` words what is wrong.
"""
