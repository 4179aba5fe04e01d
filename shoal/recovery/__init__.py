"""How work outlives a dead worker or a service that is down."""
