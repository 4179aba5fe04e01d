"""`shoal agents run`: keeping a user's command at work, round after round. Shoal itself calls no model."""
