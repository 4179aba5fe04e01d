"""Source code as lines of HTML: coloured when that is quick, and plain otherwise."""

import atexit
import contextlib
import json
import re
import subprocess
import sys
import threading
import time
from html import escape
from pathlib import Path

from django.utils.safestring import SafeString

SECONDS = 2.0
LINE_CUT = SafeString('<span class="line-cut">… line cut</span>')

# Control characters, and those that reorder text: unseen, they make code read differently from how it runs.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ufeff]")


class _Lexing:
    """The process that runs `lexing.py`. It starts at first use, and ends when its input closes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, text: str, language: str, filename: str, seconds: float) -> list[str] | None:
        if seconds <= 0 or not self._lock.acquire(timeout=seconds):
            return None
        try:
            return self._exchange(json.dumps([text, language, filename, max(seconds, 0.01)]))
        except (OSError, ValueError):
            self.close()
            return None
        finally:
            self._lock.release()

    def _exchange(self, request: str) -> list[str] | None:
        if self._process is None:
            command = [sys.executable, "-P", str(Path(__file__).with_name("lexing.py"))]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._process.stdin.write(request.encode() + b"\n")
        self._process.stdin.flush()
        lines: list[str] | None = json.loads(self._process.stdout.readline())
        return lines

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:
                process.kill()


_lexing = _Lexing()
atexit.register(_lexing.close)


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


class Highlighter:
    """All that one of these colours shares one allowance of time."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def lines(self, lines: list[str], *, language: str = "", path: str = "") -> list[SafeString]:
        shown = [visible(line) for line in lines]
        coloured = None
        if shown and (language or path):
            started = time.monotonic()
            coloured = _lexing.ask(
                "\n".join(shown), language[:40].lower(), path.rpartition("/")[2][-80:], SECONDS - self.seconds
            )
            self.seconds += time.monotonic() - started
        return [SafeString(line) for line in coloured or map(escape, shown)]
