"""A commit's files, on their way from git to a worker. No copy of them outlasts the work that needs it."""
