"""Commands for taking part in a benchmark."""
