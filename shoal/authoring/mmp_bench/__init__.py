"""Tasks in the layout of mmp-bench, made into benchmark folders. Their scorers are read here, and never run."""
