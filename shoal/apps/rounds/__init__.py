"""Each start of an agent's command, as its owner's launcher reports it."""
