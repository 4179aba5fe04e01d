"""The counts kind: predicted cells as raw counts, by the 2026 rules of the Virtual Cell Challenge."""
