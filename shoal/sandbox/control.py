"""The worker's end of the line to a sandbox's first process. `inside/init.py` holds the other end."""

import marshal
import os
import signal
import socket
from contextlib import suppress

from .inside.init import INTERRUPT, SHARED_FOLDERS, Orders


class Control:
    """Orders go in, and two reports come back: "started" and "exited". The command has no way to reach the line."""

    def __init__(self) -> None:
        self.started_at: float | None = None
        self.ended_at: float | None = None
        # Negative for a signal. This stands if the first process is killed, which kills the command too.
        self.status = -int(signal.SIGKILL)
        self.largest_process = 0
        self.over = False
        self._folders: list[int] = []
        self._socket: socket.socket | None = None
        self._unread = b""

    @property
    def exit_code(self) -> int:
        return self.status if self.status >= 0 else 128 - self.status

    @property
    def proc(self) -> int | None:
        """The sandbox's own /proc, open."""
        return self._folders[0] if self._folders else None

    @property
    def scratch(self) -> list[int]:
        """The sandbox's /tmp and /dev/shm, open."""
        return self._folders[1:]

    def connect(self) -> socket.socket:
        """Open the line, and return the far end."""
        self._socket, theirs = socket.socketpair()
        return theirs

    def fileno(self) -> int:
        return self._socket.fileno() if self._socket else -1

    def send(self, orders: Orders) -> None:
        assert self._socket is not None
        message = marshal.dumps(dict(orders))
        # A launcher that has already failed has said why in the log.
        with suppress(ConnectionError):
            self._socket.sendall(len(message).to_bytes(4) + message)
        self._socket.setblocking(False)

    def read(self) -> None:
        """Take in the reports that have arrived."""
        with suppress(BlockingIOError):
            while self._socket is not None and not self.over:
                self.over = not self._receive(self._socket) or self.ended_at is not None

    def interrupt(self) -> None:
        if self._socket is not None:
            self._socket.send(INTERRUPT)

    def hang_up(self) -> None:
        """Make the first process exit, as it does when the worker dies."""
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)

    def wait_for_close(self, seconds: float) -> bool:
        """Wait until the far end is closed. Return False if it is still open after that time."""
        assert self._socket is not None
        self._socket.settimeout(seconds)
        try:
            while self._receive(self._socket):
                pass
        except TimeoutError:
            return False
        return True

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None
        while self._folders:
            os.close(self._folders.pop())

    def _receive(self, line: socket.socket) -> bool:
        try:
            data, folders, _, _ = socket.recv_fds(line, 4096, len(SHARED_FOLDERS))
        except ConnectionResetError:
            return False
        for folder in folders:
            os.set_inheritable(folder, False)
        self._folders += folders
        *reports, self._unread = (self._unread + data).split(b"\n")
        for report in reports:
            match report.split():
                case [b"started", at]:
                    self.started_at = float(at)
                case [b"exited", at, code, largest]:
                    self.ended_at, self.status, self.largest_process = float(at), int(code), int(largest)
        return bool(data)
