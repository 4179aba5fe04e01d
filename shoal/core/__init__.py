"""What every layer may use: errors, limits, paths, logs and the reading of settings."""
