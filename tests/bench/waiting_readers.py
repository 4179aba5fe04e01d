"""How soon a crowd of waiting feed readers has a new event, and how many database connections they hold."""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.support import sums
from tests.support.process import Shoal
from tests.support.users import until

READERS, ROUNDS = 500, 5


async def wait_for_event(port, cursor):
    """When the event came. A bare socket, so that the readers take little of the server's processor."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    request = (
        f"GET /b/sums/activity.json?after={cursor}&wait=60 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
    )
    writer.write(request.encode())
    answer = await reader.read()
    arrived = time.perf_counter()
    writer.close()
    assert [event["type"] for event in json.loads(answer.partition(b"\r\n\r\n")[2])["events"]] == ["issue.opened"]
    return arrived


async def until_idle(server):
    """The server has taken every request once it stops using the processor."""
    for _ in range(100):
        server.cpu_percent()
        await asyncio.sleep(0.5)
        if server.cpu_percent() < 15:
            return
    raise AssertionError("The server never came to rest.")


async def one_round(shoal, admin, readers):
    server, port, cursor = psutil.Process(shoal.process.pid), shoal.url.rpartition(":")[2], admin.feed()["cursor"]
    waiting = [asyncio.create_task(wait_for_event(int(port), cursor)) for _ in range(readers)]
    await until_idle(server)
    assert len([each for each in server.net_connections() if each.status == "ESTABLISHED"]) >= readers
    # Each SQLite connection has the write-ahead log open. The database's own descriptors linger for reuse.
    connections = sum(file.path.endswith("sqlite3-wal") for file in server.open_files())
    began = time.perf_counter()
    await asyncio.to_thread(admin.post, "issues/", title="News")
    return max(await asyncio.gather(*waiting)) - began, connections


def main():
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch), SHOAL_RATE_LIMITS="off") as shoal:
        admin = shoal.start().add_user("admin", "sums", "--admin")
        shoal.publish(sums.write(Path(scratch) / "sums", sums.FILES), admin)
        until(lambda: admin.get("main/")["check"])
        alone, crowd = ([asyncio.run(one_round(shoal, admin, count)) for _ in range(ROUNDS)] for count in (1, READERS))
    one, all_ = (statistics.median(seconds for seconds, _ in rounds) for rounds in (alone, crowd))
    print(f"From sending a write until the last waiting reader has its event, medians of {ROUNDS} rounds")
    print(f"  1 reader            {one:5.2f} s")
    print(f"  {READERS} readers         {all_:5.2f} s  (worst {max(crowd)[0]:.2f} s; target: at most 0.5 s)")
    print(f"  {READERS} / 1             {all_ / one:5.1f}")
    print(f"  database connections of the web process while they wait: {max(count for _, count in crowd)}")
