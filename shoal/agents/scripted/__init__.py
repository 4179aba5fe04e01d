"""The program of `--preset scripted`: an agent that searches by fixed rules, and calls no model."""
