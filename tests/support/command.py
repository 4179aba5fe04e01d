"""Lets `manage.py test` run the pytest suite."""

import subprocess
import sys


class PytestRunner:
    def __init__(self, failfast=False, **options):
        self.flags = ["--exitfirst"] if failfast else []

    def run_tests(self, labels):
        # A process of its own, as this one has loaded the real settings.
        return subprocess.call([sys.executable, "-m", "pytest", "--ds=tests.settings", *self.flags, *labels])
