"""What somebody learnt, with or without a route."""
