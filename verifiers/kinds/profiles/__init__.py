"""What the kinds that compare expression profiles share."""
