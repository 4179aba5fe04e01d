"""Runners for tests: one that a test works by hand, a real one, and a cable between it and the site."""

import hashlib
import secrets
import socket
import threading
from contextlib import suppress

import httpx

from shoal.runner.protocol import RELEASE, RELEASE_HEADER
from tests.support.process import SHOAL, Shoal


class ByHand:
    """It speaks the protocol, and runs nothing."""

    def __init__(self, url, token, **offer):
        self.url, self.token = url, token
        self.asking = {"machine": secrets.token_hex(16), "offer": {"slots": 2, "memory_mb": 8000, "cores": 4, **offer}}
        self.holding = []

    @classmethod
    def added(cls, site, name="box", *, by=None, own=False, benchmark=None, **offer):
        # The bench uses this module without Django.
        from shoal.apps.accounts.services import find_account
        from shoal.apps.runners import services as runners

        new = runners.add(actor=by and find_account(by.name), name=name, own=own, benchmark=benchmark)
        machine = cls(site.url, new.secret, **offer)
        machine.row = new.runner
        return machine

    def request(self, method, path, token=None, release=RELEASE, **options):
        headers = {"Authorization": f"Bearer {token or self.token}", RELEASE_HEADER: release}
        return httpx.request(method, f"{self.url}/runner/{path}", headers=headers, verify=False, timeout=90, **options)

    def ask(self, *, wait=False):
        return self.request("POST", "take/", json={**self.asking, "holding": self.holding, "wait": wait})

    def take(self):
        """The lease, or None."""
        response = self.ask()
        assert response.status_code in (200, 204), response.text
        if response.content:
            self.holding.append(response.json()["order"]["job"])
            return response.json()
        return None

    def deliver(self, lease, content):
        blob = {"digest": f"sha256:{hashlib.sha256(content).hexdigest()}", "size": len(content)}
        sent = self.request(
            "PUT", f"job/outputs/{blob['digest']}/?offset=0&size={len(content)}", lease["token"], content=content
        )
        assert sent.json() == {"size": len(content), "complete": True}
        return blob

    def end(self, lease, path="finish/", **body):
        self.holding = [job for job in self.holding if job != lease["order"]["job"]]
        return self.request("POST", f"job/{path}", lease["token"], json=body)

    def answer(self, lease, text, **result):
        """Finish a job of the benchmark `sums`."""
        outputs = {"answer.txt": self.deliver(lease, text.encode())}
        response = self.end(lease, outputs=outputs, **{"seconds": 1, "sandboxed": True, **result})
        assert response.status_code == 204, response.text


def start_runner(folder, url, token, *options, program=SHOAL, **variables):
    """`shoal runner`, in a process and a home of its own. It is given no address of a database or a storage."""
    folder.mkdir(exist_ok=True)
    runner = Shoal(folder)
    known = {
        name: value
        for name, value in runner.environment.items()
        if not name.startswith(("SHOAL_", "DATABASE_", "AWS_"))
    }
    runner.environment = {**known, "SHOAL_HOME": str(runner.home), "SHOAL_URL": url, "SHOAL_TOKEN": token, **variables}
    runner.launch([program, "runner", *map(str, options)]).expect("is taking jobs")
    return runner


class Cable:
    """Forwards connections to a site on loopback. It keeps or counts what passes, and can be cut."""

    def __init__(self, url, *, keeps=True):
        self._port, self._keeps = int(url.rpartition(":")[2]), keeps
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.streams, self.bytes, self._cuts = [], {"up": 0, "down": 0}, {"up": [], "down": []}
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def cut_after(self, way, count):
        """Break the connection that brings the bytes going that way to `count` more."""
        self._cuts[way].append(self.bytes[way] + count)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        with near, suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            (back := threading.Thread(target=self._carry, args=("down", far, near), daemon=True)).start()
            self._carry("up", near, far)
            back.join()

    def _carry(self, way, source, sink):
        self.streams.append(stream := bytearray())
        with suppress(OSError):
            while content := source.recv(1 << 16):
                self.bytes[way] += len(content)
                stream += content if self._keeps else b""
                if self._cuts[way] and self.bytes[way] >= self._cuts[way][0]:
                    self._cuts[way].pop(0)
                    break
                sink.sendall(content)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
