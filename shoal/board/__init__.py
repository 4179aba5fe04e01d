"""The read side: where each route stands, the stages and the leaderboard."""
