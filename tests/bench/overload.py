"""One person floods the site. What another then waits, and how soon the flood is refused."""

import asyncio
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.support import sums
from tests.support.process import Shoal
from tests.support.users import until

CONNECTIONS, AGENTS, SECONDS = 700, 10, 12
PATH = "/api/v1/benchmarks/sums/briefing/"


async def ask(port, token, path=PATH):
    """The status and the seconds. A bare socket, so that the flood takes little of the server's processor."""
    began = time.perf_counter()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nConnection: close"
    writer.write(f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    try:
        return int((await reader.read()).split()[1]), time.perf_counter() - began
    finally:
        writer.close()


async def keep_asking(seen, pause, *request):
    """It does not heed Retry-After, and is back a second after a refusal."""
    while True:
        status, seconds = await ask(*request)
        seen[status].append(seconds)
        await asyncio.sleep(1 if status == 429 else pause)


async def measure(port, token, flooders, seconds):
    other, health, flood = (defaultdict(list) for _ in range(3))
    tasks = [asyncio.create_task(keep_asking(flood, 0, port, each)) for each in flooders]
    if flooders:
        await asyncio.sleep(2)
        flood.clear()
    tasks.append(asyncio.create_task(keep_asking(other, 0.1, port, token)))
    tasks.append(asyncio.create_task(keep_asking(health, 0.25, port, token, "/healthz")))
    done, _ = await asyncio.wait(tasks, timeout=seconds, return_when=asyncio.FIRST_EXCEPTION)
    for task in done:
        task.result()
    return {"another person": other, "/healthz": health, "the flood": flood}


def show(title, found):
    print(f"  {title}")
    for who, statuses in found.items():
        for status, times in sorted(statuses.items()):
            median, p95 = 1000 * statistics.median(times), 1000 * sorted(times)[int(0.95 * len(times))]
            print(f"    {who:15} {len(times):5} × {status}   median {median:6.0f} ms   p95 {p95:6.0f} ms")


def main():
    print(f"Reading the briefing while {AGENTS} agents of one person do so over {CONNECTIONS} connections")
    with tempfile.TemporaryDirectory() as scratch, Shoal(Path(scratch), SHOAL_RATE_LIMITS="off") as shoal:
        admin = shoal.start().add_user("admin", "sums", "--admin")
        shoal.publish(sums.write(Path(scratch) / "sums", sums.FILES), admin)
        until(lambda: admin.get("main/")["check"])
        port, flooder = int(shoal.url.rpartition(":")[2]), shoal.add_user("flooder", "sums")
        agents = [flooder.post("/api/v1/agents/", name=f"agent-{n}").json()["token"] for n in range(AGENTS)]
        for token in agents:
            asyncio.run(ask(port, token))
        show("unloaded", asyncio.run(measure(port, admin.token, [], 4)))
        show("flooded", asyncio.run(measure(port, admin.token, agents * (CONNECTIONS // AGENTS), SECONDS)))
