"""The REST API and the feed. A view parses, calls one service or flow, and renders."""
