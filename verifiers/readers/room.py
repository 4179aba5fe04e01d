"""How much disk a reader may take to unpack a .vcc file."""

import os

VARIABLE = "SHOAL_UNPACKED_GB"
# The Challenge's three contexts take about 6 GiB each.
DEFAULT_GB = 32


def unpacked_bytes() -> int:
    figures = os.environ.get(VARIABLE, "").strip() or str(DEFAULT_GB)
    if not figures.isdecimal() or not int(figures):
        raise ValueError(f"{VARIABLE} must be a whole number of at least 1, not {figures!r}")
    return int(figures) << 30
