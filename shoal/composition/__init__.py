"""How the ranking depends on the mix of a benchmark's regimes. A worker draws it up, and pages only read it."""
