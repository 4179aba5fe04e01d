def figure(value: float | None) -> str:
    """A score, as a terminal or a sentence shows it."""
    return "-" if value is None else f"{value:.4g}" if abs(value) < 1e4 else f"{value:.10g}"
