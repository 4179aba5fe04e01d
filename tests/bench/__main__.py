"""`make bench`: every figure in docs/performance.md."""

import os
import platform

from tests.bench import push_to_verdict, waiting_readers

print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
push_to_verdict.main()
print()
waiting_readers.main()
