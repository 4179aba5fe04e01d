"""What makes a benchmark a class or a contest: teams, private routes, terms and final entries."""
