from argparse import ArgumentParser
from typing import Any

import uvicorn
from django.core.management.base import BaseCommand

from shoal.core import paths


class Command(BaseCommand):
    # Django's own server speaks WSGI, under which a large push reads as empty and the feed cannot wait.
    help = "Serves the site under uvicorn and reloads it when code changes. Workers come with `shoal serve`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("addrport", nargs="?", default="8000", help="A port, or address:port.")
        parser.add_argument("--noreload", action="store_false", dest="reload")

    def handle(self, *args: Any, **options: Any) -> None:
        self.check(display_num_errors=True)
        self.check_migrations()
        host, _, port = options["addrport"].rpartition(":")
        uvicorn.run(
            "shoal.asgi:application",
            host=host.strip("[]") or "127.0.0.1",
            port=int(port),
            lifespan="off",
            reload=options["reload"],
            reload_dirs=[str(paths.PACKAGE)] if options["reload"] else None,
            timeout_graceful_shutdown=1,
        )
