"""`python -m tests.bench [NAME...]`: the figures of docs/develop/performance.md. Each name is a module here."""

import argparse
import os
import platform
from importlib import import_module

BENCHES = (
    "push_to_verdict",
    "pushes",
    "runners",
    "waiting_readers",
    "rowwise_metrics",
    "cells_in_memory",
    "cells_from_disk",
    "counts_peer",
    "counts_at_size",
    "comparison",
    "confirmation",
    "large_board",
    "composition",
    "large_data",
    "many_agents",
    "growth",
    "overload",
    "idle_agents",
    "night",
)

parser = argparse.ArgumentParser(prog="python -m tests.bench")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"By default all: {', '.join(BENCHES)}.")
names = parser.parse_args().names or BENCHES
if unknown := [name for name in names if name not in BENCHES]:
    parser.error(f"There is no bench {unknown[0]!r}. Choose from: {', '.join(BENCHES)}.")

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in names:
    print(flush=True)
    import_module(f"tests.bench.{name}").main()
