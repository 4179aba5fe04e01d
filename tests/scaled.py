"""`python -m tests.scaled COMMAND…`: run it with PostgreSQL, Redis and S3 at hand, for every site that it starts."""

import os
import subprocess
import sys

from tests.support import services

if absent := services.missing():
    sys.exit(f"Install these first: {', '.join(absent)}. `weed` is SeaweedFS, which conda-forge has.")
with services.stack() as variables:
    sys.exit(subprocess.run(sys.argv[1:], env=os.environ | variables).returncode)
