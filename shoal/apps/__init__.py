"""The Django apps. Each has its rows in `models.py`, and its writes, with their permission checks, in `services.py`."""
