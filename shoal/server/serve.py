"""Web, upkeep and workers, from start to a clean stop."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from shoal.asgi import application
from shoal.celery import Queue
from shoal.flow.upkeep import keep_up
from shoal.http.long_poll import watcher
from shoal.server.supervisor import supervise


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        watcher.release_all()
        await super().shutdown(sockets)


def serve(listener: socket.socket, *, workers: bool, beside: Callable[[], None] | None = None) -> None:
    """Serve until SIGINT or SIGTERM. `beside` runs meanwhile, in a thread of its own."""
    config = uvicorn.Config(
        application, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    server = _Server(config)
    # uvicorn raises the signal again once it has stopped, which would end the process before its workers.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    with _background(workers):
        if beside:
            threading.Thread(target=beside, daemon=True).start()
        server.run([listener])


@contextmanager
def _background(workers: bool) -> Iterator[None]:
    stop = threading.Event()
    threads = [threading.Thread(target=keep_up, args=(stop,))]
    threads += [threading.Thread(target=supervise, args=(queue.value, stop)) for queue in Queue if workers]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
