"""A further web process on its parent's socket: `python -m shoal.server.web DESCRIPTOR`."""

import socket
import sys

from shoal.core.garbage_collection import collect_seldom
from shoal.database.sqlite.base import keeping_connections
from shoal.server.startup import load_django, stop_with_parent

if __name__ == "__main__":
    collect_seldom()
    load_django()
    from shoal.server.serve import web_server

    server = web_server()
    stop_with_parent()
    with keeping_connections():
        server.run([socket.socket(fileno=int(sys.argv[1]))])
