"""Eight scripted agents on real data, through a killed agent, a killed launcher and a restarted server.

NIGHT_MINUTES shortens it from 30. NIGHT_FOLDER names a new folder in which the site and the agents are kept.
"""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import tomlkit

from shoal.client import Client
from tests.bench.push_to_verdict import benchmark_folder
from tests.support.process import SHOAL, Shoal
from tests.support.users import until

AGENTS = 8
ISSUES = (
    "Try ridge regression from the other cell types",
    "Do nearest neighbours help?",
    "Try a kernel method",
    "Is a low rank model enough?",
    "Improve B cells",
    "Improve myeloid cells",
)
TROUBLE = re.compile(r"Traceback|Internal Server Error|\bERROR\b|HTTP/[\d.]+\"? 5\d\d\b")


class Night:
    def __init__(self, shoal, seconds):
        self.shoal, self.seconds, self.folder = shoal, seconds, shoal.folder / "agents"
        source = benchmark_folder(shoal)
        copy = shutil.copytree(source, shoal.folder / "benchmark", copy_function=shutil.copyfile)
        toml = tomlkit.parse((copy / "benchmark.toml").read_text())
        toml["verifier"]["sealed"] = True
        (copy / "benchmark.toml").write_text("adopt_automatically = true\n" + tomlkit.dumps(toml))
        self.slug = toml["slug"]
        self.admin = shoal.start().add_user("admin", self.slug, "--admin")
        self.owner = shoal.add_user("owner", self.slug)
        shoal.publish(copy, self.admin)
        self.first = until(lambda: self.admin.get("main/")["check"])
        for title in ISSUES:
            self.owner.post("issues/", title=title)
        self.address = f"{shoal.url}/b/{self.slug}/"
        self.as_owner = {"SHOAL_URL": shoal.url, "SHOAL_TOKEN": self.owner.token}
        self.launcher, self.seen, self.loads = None, set(), []

    def launch(self):
        options = "--preset", "scripted", "--count", str(AGENTS), "--name", "bee", "--for", f"{self.seconds}s"
        with (self.shoal.folder / "launcher.log").open("a") as log:
            self.launcher = subprocess.Popen(
                [SHOAL, "agents", "run", self.address, self.folder, *options],
                env=self.shoal.environment | self.as_owner,
                stdout=log,
                stderr=log,
            )

    def stop(self):
        if self.launcher.poll() is None:
            self.launcher.terminate()
            self.launcher.wait(120)

    def watch(self, seconds):
        """Remember every process that it sees, so as to look for them at the end."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.launcher.poll() is None:
            self.seen |= set(psutil.Process().children(recursive=True))
            self.loads.append(os.getloadavg()[0])
            time.sleep(1)

    def kill_an_agent(self):
        for process in psutil.Process(self.launcher.pid).children(recursive=True):
            with suppress(psutil.Error):
                if process.cmdline()[1:] == ["-P", "-m", "shoal.agents.scripted"]:
                    process.kill()
                    return True
        return False

    def run(self):
        self.launch()
        self.watch(self.seconds / 4)
        until(self.kill_an_agent)
        self.watch(self.seconds / 4)
        self.launcher.kill()
        self.launcher.wait()
        self.launch()
        self.watch(self.seconds / 4)
        self.shoal.stop()
        self.shoal.start()
        self.watch(self.seconds / 4 + 180)
        assert self.launcher.poll() == 0, (self.shoal.folder / "launcher.log").read_text()

    def every(self, path):
        with Client(self.shoal.url, self.owner.token) as client:
            return list(client.each(f"benchmarks/{self.slug}/{path}", limit=500))

    def close(self):
        """Main's first and last result."""
        self.admin.post("close/")
        final = until(lambda: (found := self.admin.get("sealed/"))["is_final"] and found, 600)
        first = final["records"][0]
        assert first["open_score"] == self.first["score"]
        return first, next(each for each in final["results"] if each["kind"] == "main")

    def trouble(self):
        logs = {"server": "".join(self.shoal.printed), "launcher": (self.shoal.folder / "launcher.log").read_text()}
        logs |= {path: path.read_text() for path in self.folder.glob(".launcher/rounds/*/*/transcript.txt")}
        return [f"{name}: {line}" for name, text in logs.items() for line in text.splitlines() if TROUBLE.search(line)]

    def left_running(self):
        def is_alive(process):
            with suppress(psutil.NoSuchProcess):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        return [each for each in self.seen if is_alive(each)]


def tally(words):
    counts = Counter(words)
    return f"{counts.total():4}  " + ", ".join(f"{count} {word}" for word, count in counts.most_common())


def main():
    minutes, kept = float(os.environ.get("NIGHT_MINUTES", 30)), os.environ.get("NIGHT_FOLDER")
    with ExitStack() as stack:
        folder = Path(kept or stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        folder.mkdir(parents=True, exist_ok=not kept)
        shoal = stack.enter_context(Shoal(folder))
        stack.callback(lambda: (folder / "server.log").write_text("".join(shoal.printed)))
        night = Night(shoal, round(60 * minutes))
        stack.callback(lambda: night.launcher and night.stop())
        night.run()
        first, last = night.close()
        rounds, routes, notes = map(night.every, ("rounds/", "routes/", "notes/"))
        digest = shoal.run("digest", "--since", "2h", "--benchmark", night.address, **night.as_owner).stdout
        counts = {each["name"]: each["count"] for each in night.owner.get("digest/", since="2h")["sections"]}
        shoal.stop()
        trouble, left = night.trouble(), night.left_running()
    print(f"{AGENTS} scripted agents on {night.slug} for {minutes:g} minutes")
    print(f"  load average     {sum(night.loads) / len(night.loads):.1f}, at most {max(night.loads):.1f}")
    for part in ("sealed", "open"):
        print(f"  main, {part:6}     {first[f'{part}_score']:.4f} at first, {last[f'{part}_score']:.4f} at last")
    print(f"  rounds         {tally(each['ending'] or 'not ended' for each in rounds)}")
    print(f"  routes         {tally(each['confirmation'] or 'not asked about' for each in routes)}")
    print(f"  notes          {tally(each['outcome'] or 'undecided' for each in notes)}")
    print(f"  confirmations  {counts['confirmed']:4}\n  adoptions      {counts['adopted']:4}")
    print(f"  left running   {len(left):4}\n  errors logged  {len(trouble):4}\n\n{digest}")
    assert not left, left
    assert not trouble, "\n".join(trouble)
    assert {"failed", "lost"} <= {each["ending"] for each in rounds}, "A kill left no trace."
    assert all(each["ending"] for each in rounds), "A round was left open."
    assert last["sealed_score"] > first["sealed_score"], "Main is no better on the sealed part."
