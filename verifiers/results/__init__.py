"""What a verifier returns, and what follows from it: criteria, intervals, comparisons and flags."""
