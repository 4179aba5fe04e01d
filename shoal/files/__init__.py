"""Files by content: a store that every machine reaches, and each machine's read-only cache of it."""
