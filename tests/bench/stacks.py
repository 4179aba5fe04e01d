"""The two stacks that a bench can run on."""

import os

from tests.support import services


def each_stack():
    """Each one's name, and what gives the settings of a new site on it. ONLY_STACK picks one: single or scaled."""
    if os.environ.get("ONLY_STACK") != "scaled":
        yield "SQLite and a folder", dict
    if os.environ.get("ONLY_STACK") == "single":
        return
    if absent := services.missing():
        print(f"PostgreSQL, Redis and S3 are left out, for want of {', '.join(absent)}.")
        return
    with services.stack() as variables:
        yield "PostgreSQL, Redis and S3", lambda: services.new_site(variables)
