"""Web, upkeep and workers, from start to a clean stop."""

import signal
import socket
import sys
import threading
from collections.abc import Callable

import uvicorn
from django.conf import settings
from django.urls import get_resolver

from shoal.apps.notifications.mailing import keep_mailing
from shoal.apps.webhooks.sending import keep_sending_webhooks
from shoal.asgi import application, gate
from shoal.celery import Queue
from shoal.core.garbage_collection import collect_in_short_pauses
from shoal.core.threads import Chore, in_background
from shoal.database.sqlite.base import keeping_connections
from shoal.flow.upkeep import keep_renewing, keep_sending_trees, keep_tidy, keep_up
from shoal.http import idle_runners, long_poll, request_metrics
from shoal.operations.published_tokens import revoke_them_once
from shoal.server.checkpoints import keep_log_short
from shoal.server.supervisor import supervised


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        gate.refuse_all()
        long_poll.watcher.release_all()
        idle_runners.watcher.release_all()
        await super().shutdown(sockets)


def serve(
    listener: socket.socket, *, workers: bool, processes: int = 1, beside: Callable[[], None] | None = None
) -> None:
    """Serve until SIGINT or SIGTERM. `beside` runs meanwhile, in a thread of its own."""
    chores: list[Chore] = [keep_up, keep_tidy, keep_log_short, keep_sending_trees, keep_renewing, revoke_them_once]
    chores += [keep_sending_webhooks, keep_mailing]
    chores += [
        supervised("worker", queue.value) for queue in Queue if workers and (settings.JOBS or queue != Queue.JOBS)
    ]
    chores += [supervised("web", str(listener.fileno()), descriptors=[listener.fileno()])] * (processes - 1)
    server = web_server()
    with keeping_connections(), request_metrics.shared_between(processes), in_background(chores):
        if beside:
            threading.Thread(target=beside, daemon=True).start()
        server.run([listener])


def web_server() -> uvicorn.Server:
    config = uvicorn.Config(
        application, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=5
    )
    server = _Server(config)
    # All that the views import stays for good. Going through it in every full collection would stall a request.
    get_resolver().url_patterns  # noqa: B018
    collect_in_short_pauses()
    # A thread that holds a benchmark's lock gives the interpreter up at each query, and must get it back soon.
    sys.setswitchinterval(0.0005)
    # uvicorn raises the signal again once it has stopped, which would end the process before its workers.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    return server
