"""Methods side by side in one tree: whose each file is, and what a job of each sees."""
