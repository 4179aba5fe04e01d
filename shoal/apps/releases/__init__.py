"""Answer keys that their maintainers have made public."""
