"""Calibrating a gate: measuring arms and chance, finding the gap between them, and writing it down."""
