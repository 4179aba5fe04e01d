"""A command that has been started: its input, its log, its limits and its end."""

import math
import os
import selectors
import signal
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from . import machine
from .census import Census, Descendants, Namespace
from .command import MB, Command, Ending, Outcome
from .control import Control
from .disk import DiskGauge
from .inside.init import NICENESS
from .launching import Launch, Launcher
from .log import Log
from .memory import MemoryGauge

SET_UP_S = 30.0
WIND_DOWN_S = 10.0
INTERRUPTED_S = 60.0
CHUNK = 65536
# What operators and memory daemons kill with, and a shell's word for a child that died of it.
KILLS = {signal.SIGKILL: b"Killed", signal.SIGTERM: b"Terminated"}


class Running:
    """Made by `Sandbox.start`. Any thread may use it. Call `wait` or `kill` to free what it holds."""

    def __init__(self, command: Command, prepare: Callable[[ExitStack], Launch]) -> None:
        self._limits, self._attended, self._streamed = command.limits, command.attended, command.streamed
        self._log = Log(command.limits.log_bytes)
        self._memory = MemoryGauge(command.limits.memory_mb * MB, nameless_files=command.devices is not None)
        self._disk = DiskGauge(command.limits.disk_mb * MB)
        self._control = Control()
        self._launcher: Launcher | None = None
        self._stdin: IO[bytes] | None = None
        self._sent_at = 0.0
        self._outcome: Outcome | None = None
        self._killed = False
        self._kills_for_memory = machine.kills_for_memory()
        self._on_log: Callable[[bytes], None] | None = None
        # Held for the whole of `wait`. Re-entrant, because a callback may call `kill`.
        self._lock = threading.RLock()
        try:
            with ExitStack() as cleanup:
                for gauge in (self._disk, self._memory):
                    gauge.watch([mount.source.resolve() for mount in command.mounts if mount.writable])
                self._start(prepare(cleanup))
        except OSError as error:
            self._log.add(f"The sandbox could not be set up: {error}\n".encode(errors="replace"))
            self._finish(Ending.BROKEN)
        except BaseException:
            self._finish(Ending.STOPPED)
            raise

    def send(self, data: bytes) -> None:
        """Write to the command's standard input and close it. Never blocks."""
        stdin, self._stdin = self._stdin, None
        if stdin is not None:
            self._sent_at = time.monotonic()
            self._kills_for_memory = machine.kills_for_memory()
            threading.Thread(target=_feed, args=(stdin, data), daemon=True).start()
        elif self._outcome is None:
            raise RuntimeError("The command's input is closed: call send once, before wait.")

    def wait(
        self,
        on_log: Callable[[bytes], None] | None = None,
        should_stop: Callable[[], bool] | None = None,
        wall_s: float | None = None,
    ) -> Outcome:
        """Enforce the limits until the command ends. When this returns or raises, all its processes are dead."""
        with self._lock:
            if self._outcome is not None:
                return self._outcome
            self._on_log = on_log
            try:
                self._close_stdin()
                ending = self._watch(should_stop, self._limits.wall_s if wall_s is None else wall_s)
            except BaseException as error:
                if self._attended and isinstance(error, KeyboardInterrupt):
                    self._pass_on_interrupt()
                self._on_log = None
                self._finish(Ending.STOPPED)
                raise
            return self._finish(ending)

    def alive(self) -> bool:
        """Whether the command is starting or running."""
        if self._lock.acquire(blocking=False):
            try:
                self._control.read()
            finally:
                self._lock.release()
        return self._outcome is None and not self._control.over

    def interrupt(self) -> None:
        """As Ctrl-C would."""
        with suppress(OSError):
            self._control.interrupt()

    def kill(self) -> None:
        """End every process of the command, and return when they are dead. A `wait` reports STOPPED."""
        self._killed = True
        with self._lock:
            self._finish(Ending.STOPPED)

    def _start(self, launch: Launch) -> None:
        with self._control.connect() as theirs:
            self._launcher = launcher = launch.start(theirs.fileno())
        if not self._attended:
            _give_way(launcher.pid)
        assert launcher.stdin and launcher.stdout  # noqa: PT018
        self._stdin, self._output = launcher.stdin, launcher.stdout
        self._census: Census = Namespace(self._control) if launch.orders["isolated"] else Descendants(launcher.pid)
        os.set_blocking(self._output.fileno(), False)
        if (user := launch.orders["user"]) is not None:
            # Opening /dev/stdout opens the pipe anew, which only its owner may do.
            for pipe in (self._stdin, self._output):
                os.fchown(pipe.fileno(), user, user)
        self._control.send(launch.orders)

    def _watch(self, should_stop: Callable[[], bool] | None, wall_s: float) -> Ending:
        began = next_tick = time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._control, selectors.EVENT_READ)
            while not self._killed:
                self._control.read()
                started = self._control.started_at
                if self._control.over:
                    return Ending.BROKEN if started is None else self._ending_at_exit()
                deadline = began + SET_UP_S if started is None else max(began, started) + wall_s
                if (now := time.monotonic()) >= deadline:
                    return Ending.BROKEN if started is None else Ending.TIME
                if now >= next_tick:
                    next_tick = now + self._limits.tick_s
                    if passed := self._passed_limit():
                        return passed
                    if should_stop is not None and should_stop():
                        return Ending.STOPPED
                    continue
                ready = selector.select(min(next_tick, deadline) - now)
                if any(key.fileobj is self._output for key, _ in ready) and not self._read_log():
                    selector.unregister(self._output)
        return Ending.STOPPED

    def _pass_on_interrupt(self) -> None:
        """It may want to save a checkpoint. A second Ctrl-C ends the wait."""
        with suppress(KeyboardInterrupt, OSError):
            self._control.interrupt()
            self._watch(None, INTERRUPTED_S)

    def _passed_limit(self) -> Ending | None:
        processes = self._census.take()
        if sum(process.threads for process in processes) > self._limits.processes:
            return Ending.PROCESSES
        if self._memory.passed(processes, self._control.scratch, self._census):
            return Ending.MEMORY
        if self._disk.passed(self._control.scratch, self._census):
            return Ending.DISK
        return None

    def _ending_at_exit(self) -> Ending:
        # A command that is refused a process often gives up at once, between two looks of the watchdog.
        crowded = sum(process.threads for process in self._census.take()) > self._limits.processes
        return Ending.PROCESSES if crowded else Ending.EXITED

    def _read_log(self) -> bool:
        """Take a chunk of output. Return False if no more can come."""
        if not (chunk := self._output.read(CHUNK)):
            return chunk is None
        if (staying := self._keep(chunk)) and self._on_log is not None:
            self._on_log(staying)
        if self._log.overflowed:
            time.sleep(0.001)  # A flood that is thrown away anyway must not take a whole core of the worker.
        return True

    def _keep(self, chunk: bytes) -> bytes:
        """Return what `on_log` is to get of it."""
        staying = self._log.add(chunk)
        return chunk if self._streamed else staying

    def _finish(self, ending: Ending) -> Outcome:
        if self._outcome is not None:
            return self._outcome
        self._control.read()
        ended_at = self._control.ended_at or time.monotonic()
        rest = b""
        with ExitStack() as cleanup:
            cleanup.callback(self._control.close)
            cleanup.callback(self._disk.close)
            cleanup.callback(self._memory.close)
            launcher, self._launcher = self._launcher, None
            if launcher is not None:
                cleanup.enter_context(self._output)
                self._end_processes(launcher)
                self._close_stdin()
                rest = self._keep(self._output.read() or b"")
            memory_ran_out = machine.kills_for_memory() > self._kills_for_memory
            if ending is Ending.EXITED:
                ending = self._cause_of_exit(memory_ran_out)
        self._outcome = self._describe(ending, ended_at, memory_ran_out)
        if rest and self._on_log is not None:
            self._on_log(rest)
        return self._outcome

    def _cause_of_exit(self, memory_ran_out: bool) -> Ending:
        if self._memory.passed_in_the_end(self._control.scratch):
            return Ending.MEMORY
        if self._disk.passed_in_the_end(self._control.scratch):
            return Ending.DISK
        status, last_words = self._control.status, self._log.content()[-CHUNK:]
        killed = any(status == -kill or (status == 128 + kill and word in last_words) for kill, word in KILLS.items())
        if not (killed or (status and memory_ran_out)):
            return Ending.EXITED
        # The kernel may have been quicker than the watchdog.
        return Ending.MEMORY if self._control.largest_process > self._limits.memory_mb * MB else Ending.KILLED

    def _end_processes(self, launcher: Launcher) -> None:
        self._census.kill()
        self._control.hang_up()
        # The launcher holds the line until it exits. Popen.wait with a time-out would poll instead.
        if not self._control.wait_for_close(WIND_DOWN_S):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(launcher.pid, signal.SIGKILL)
        launcher.wait()
        while self._census.kill():
            time.sleep(0.001)

    def _describe(self, ending: Ending, ended_at: float, memory_ran_out: bool) -> Outcome:
        started_at = self._control.started_at or ended_at
        if started_at < self._sent_at < ended_at:
            started_at = self._sent_at  # A command started ahead of time was only waiting until then.
        return Outcome(
            ending=ending,
            exit_code=self._control.exit_code if ending is Ending.EXITED else None,
            log=self._log.content(),
            seconds=ended_at - started_at,
            peak_memory_mb=math.ceil(max(self._memory.peak, self._control.largest_process) / MB),
            files_in_memory_mb=self._memory.files // MB,
            memory_ran_out=memory_ran_out,
        )

    def _close_stdin(self) -> None:
        stdin, self._stdin = self._stdin, None
        if stdin is not None:
            stdin.close()


def _give_way(leader: int) -> None:
    """Linux may share the cores between sessions first, and then ignores the niceness of their processes."""
    with suppress(OSError):
        Path(f"/proc/{leader}/autogroup").write_text(str(NICENESS))


def _feed(stdin: IO[bytes], data: bytes) -> None:
    unsent = memoryview(data)
    with suppress(BrokenPipeError), stdin:
        while unsent:
            unsent = unsent[stdin.write(unsent) :]
