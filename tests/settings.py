"""Shoal's own settings, with a home that is thrown away."""

import atexit
import os
import shutil
import tempfile

from tests.support.services import new_site

# The tests must never touch a real server's state.
for _name in set(os.environ) - {"SHOAL_REFERENCE", "SHOAL_TESTS_MAY_SKIP"}:
    if _name.startswith("SHOAL_") or _name == "DATABASE_URL":
        del os.environ[_name]
os.environ["SHOAL_HOME"] = tempfile.mkdtemp(prefix="shoal-tests-")
os.environ |= new_site()
# Each core has a test of its own, and these libraries' threads spin while they wait for work.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
atexit.register(shutil.rmtree, os.environ["SHOAL_HOME"], ignore_errors=True)

from shoal.settings import *  # noqa: E402, F403
from shoal.settings import DATABASES, HOME  # noqa: E402

if "DATABASE_URL" not in os.environ:
    # A file, since threads and a live server share it.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
