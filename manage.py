#!/usr/bin/env python
"""Django's command line. Run it with the environment that `make setup` leaves: `.venv/bin/python manage.py`."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shoal.settings")
    execute_from_command_line(sys.argv)
