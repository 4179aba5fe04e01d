"""Mail about verdicts, comments and waiting reviews, for those who ask for it."""
