"""Which workers there are, and how large. Work does not depend on it: leases say who holds what."""
