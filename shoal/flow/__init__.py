"""What happens next to a route. Each module here joins the apps' services for one way that things move."""
