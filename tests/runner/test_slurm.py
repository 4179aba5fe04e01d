"""The Slurm back end, against stand-ins for Slurm's programs. tests/real_machines has a real Slurm."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from shoal.runner.backends.base import NoAllocation, OutOfTime, Preempted, Report, Task
from shoal.runner.backends.local import Local
from shoal.runner.backends.slurm import commands
from shoal.runner.backends.slurm import node as node_program
from shoal.runner.backends.slurm.backend import Slurm
from shoal.runner.backends.slurm.commands import Options
from shoal.runner.backends.slurm.exchange import Answer, Exchange, left_in
from shoal.runner.backends.slurm.watching import Pace, Watcher
from shoal.runner.folders import folders_in
from shoal.runner.hardware import hardware
from shoal.runner.job_config import Resources
from shoal.runner.packages.environments import Environments
from shoal.runner.packages.uv import Uv
from shoal.sandbox import Broken, Ending, Interrupted, Killed, Outcome, choose
from tests.support import stand_in_gpus
from tests.support.stand_in_slurm import StandInSlurm
from tests.support.users import until

QUICK = Pace(usual=0.05, hurried=0.02, files=0.01, patience=60)
# Told to end, it exits with 0.
WAITING = "trap 'exit 0' TERM; echo begun; while :; do sleep 0.1; done"


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    return StandInSlurm(tmp_path / "slurm", monkeypatch)


class LoginNode:
    def __init__(self, folder, sandbox_name, threads):
        self.folders, self.shared, self._threads = folders_in(folder), folder / "shared", threads
        self.log, self.stop, self._sandbox = bytearray(), threading.Event(), sandbox_name
        self._local = Local(choose("none"), Environments(folder / "environments", 2**30, Uv({})))

    def submit(self, command="true", *, pace=QUICK, options=None, **resources):
        task = Task(command, self.folders, replace(Resources(60, 1000), **resources), [], ["a"], {})

        def run():
            settings = {"most_cores": 3, "sandbox": self._sandbox, "pace": pace}
            with Slurm.open(self._local, self.shared, options or Options(), **settings) as backend:
                return backend.run(task, on_log=self.log.extend, should_stop=self.stop.is_set)

        return self._threads.submit(run)

    def shows(self, words):
        until(lambda: words.encode() in self.log)

    def exchange(self):
        self.shows("Asked Slurm")
        return Exchange(next(self.shared.iterdir()))


@pytest.fixture
def login(slurm, tmp_path, sandbox_name):
    with ThreadPoolExecutor() as threads:
        yield (node := LoginNode(tmp_path, sandbox_name, threads))
        node.stop.set()


def test_a_task_runs_once_in_its_allocation_which_gets_no_secret_and_none_of_its_text(slurm, login, monkeypatch):
    for name in ("SHOAL_TOKEN", "SLURM_JWT", "SBATCH_ARRAY_INX"):
        monkeypatch.setenv(name, "private")
    running = login.submit(
        'printf "words \\377\\n"; echo ran >> "$SHOAL_OUTPUT/a"; until test -e go; do sleep 0.1; done'
    )
    login.shows("no node has room")
    assert "words" not in slurm.script() + slurm.calls("sbatch")[0]
    assert "private" not in (slurm.folder / "variables").read_text()
    nodes = [slurm.start_node(), slurm.start_node()]
    until(lambda: any(node.poll() is not None for node in nodes))
    (login.folders.code / "go").touch()
    report = running.result()
    assert [node.wait() for node in nodes] == [0, 0]
    assert (login.folders.output / "a").read_text() == "ran\n"
    assert (report.outcome.exit_code, report.hardware, slurm.calls("scancel")) == (0, hardware(), [])
    notices = (
        "── Asked Slurm for the allocation 7. ──\n── Waiting for the allocation: no node has room for it (Resources)."
    )
    assert report.outcome.log == f"{notices} ──\n".encode() + b"words \xff\n"


@pytest.mark.parametrize(
    ("options", "resources", "asked"),
    [
        (Options(), {}, "--time=6 --mem=1512M --cpus-per-task=3 --no-requeue"),
        (Options(), {"timeout_s": 7200, "memory_mb": 100_000, "cores": 8}, "--time=60 --mem=105000M --cpus-per-task=8"),
        (Options("debug,long", gpu_type="a100"), {"timeout_s": 10**6, "gpus": 2}, "--time=2880 --gres=gpu:a100:2"),
        (
            Options("endless", "lab", further=["--qos=low"]),
            {"timeout_s": 10**6},
            "--time=16672 --account=lab --qos=low",
        ),
        (Options("long", most_minutes=90), {"timeout_s": 7200, "gpus": 1}, "--time=90 --partition=long --gres=gpu:1"),
    ],
)
def test_the_allocation_has_the_jobs_size_and_no_more_time_than_is_allowed(slurm, login, options, resources, asked):
    login.submit(options=options, **resources)
    login.exchange()
    assert set(asked.split()) <= set(slurm.calls("sbatch")[0].split())


@pytest.mark.parametrize("option", ["script.sh", "-A", "--wrap=true", "--arr=1-5", "--export=ALL", "--mem=1", "--a\n"])
def test_options_that_would_change_what_runs_are_refused(option):
    with pytest.raises(ValueError, match="sbatch's"):
        Options(further=[option])


@pytest.mark.parametrize(
    ("states", "raised"),
    [
        (["PREEMPTED|None"], Preempted),
        (["PENDING|BeginTime"], Preempted),  # It was requeued.
        (["CANCELLED|None"], Killed),
        (["NODE_FAIL|NodeDown"], Killed),
        (["COMPLETED|None", "TIMEOUT|TimeLimit"], OutOfTime),
        (["FAILED|NonZeroExitCode"], Broken),
        ([], Killed),
    ],
)
def test_an_allocation_that_is_lost_gives_no_verdict_and_is_not_submitted_again(slurm, login, states, raised):
    slurm.show("RUNNING|None")
    running = login.submit(pace=replace(QUICK, patience=0.2))
    login.exchange().claim()
    slurm.show(*states)
    with pytest.raises(raised):
        running.result()
    assert len(slurm.calls("sbatch")) == 1
    assert "PENDING|BeginTime" not in states or slurm.calls("scancel")[0] == "--quiet 7"


def test_slurms_kill_for_memory_is_the_jobs_own_limit(slurm, login):
    slurm.show("RUNNING|None")
    running = login.submit()
    (exchange := login.exchange()).claim()
    exchange.put(Answer())
    slurm.show("OUT_OF_MEMORY|OutOfMemory")
    assert running.result().outcome.ending is Ending.MEMORY


def test_what_would_never_start_is_refused(slurm, login):
    slurm.show("PENDING|QOSMaxWallDurationPerJobLimit")
    with pytest.raises(NoAllocation, match="QOSMaxWall"):
        login.submit().result()
    assert slurm.calls("scancel")[0] == "--quiet 7"
    slurm.fail("sbatch", "sbatch: error: Batch job submission failed: Invalid account")
    with pytest.raises(NoAllocation, match="Invalid account"):
        login.submit().result()


def test_a_controller_that_is_away_and_files_that_come_late_are_waited_for(slurm, login):
    for name in ("sbatch", "squeue"):
        slurm.fail(name, "error: Unable to contact slurm controller (connect failure)")
    running = login.submit()
    login.shows("Slurm does not answer")
    slurm.mend("sbatch")
    exchange = login.exchange()
    (output := login.folders.output / "a").write_text("whole")
    left = left_in(login.folders)
    output.write_text("who")

    def is_still_waiting():
        calls = len(slurm.calls("squeue"))
        until(lambda: running.done() or len(slurm.calls("squeue")) > calls + 2)
        return not running.done()

    assert is_still_waiting()
    slurm.show("COMPLETED|None")
    slurm.mend("squeue")
    assert is_still_waiting()
    exchange.put(Answer(report=Report(Outcome(Ending.EXITED, 0, b"", 12, 34), True, []), left=left))
    assert is_still_waiting()
    output.write_text("whole")
    assert running.result().outcome.seconds == 12


@pytest.mark.usefixtures("needs_sandbox")
def test_a_job_gets_the_gpu_of_its_allocation_and_the_report_names_it(slurm, login, tmp_path, monkeypatch):
    stand_in_gpus.install(tmp_path / "driver", monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")  # As Slurm does.
    slurm.show("RUNNING|None")
    running = login.submit("echo /dev/nvidia[0-9]", gpus=1)
    with monkeypatch.context() as patch:
        # The stand-in's devices exist only for this process, so the node's program runs in it.
        patch.setattr(signal, "signal", lambda *_: None)
        node_program.main(login.exchange().folder)
    report = running.result()
    assert report.outcome.log.endswith(b"\n/dev/nvidia1\n")
    assert (report.hardware.gpus, report.hardware.driver) == (["Stand-in GPU (16,384 MB)"], stand_in_gpus.DRIVER)


def test_stopping_cancels_the_allocation(slurm, login):
    running = login.submit(WAITING)
    node = slurm.start_node()
    login.shows("begun")
    login.stop.set()
    with pytest.raises(Interrupted):
        running.result()
    assert (node.wait(), slurm.calls("scancel")[0]) == (0, "--quiet 7")


def test_an_allocation_ends_by_itself_without_a_sign_of_its_runner(slurm, login, monkeypatch):
    monkeypatch.setattr(Slurm, "_keep_beating", lambda *_: None)
    running = login.submit(WAITING, pace=replace(QUICK, patience=0.5), timeout_s=3000)
    assert slurm.start_node().wait() == 0
    slurm.show("COMPLETED|None")
    with pytest.raises(Killed):
        running.result()


def test_time_that_passed_while_the_allocation_was_suspended_is_not_the_routes(slurm, login):
    running = login.submit(WAITING, timeout_s=1)
    node = slurm.start_node()
    login.shows("begun")
    until(lambda: node.send_signal(signal.SIGCONT) or node.poll() is not None)
    slurm.show("COMPLETED|None")
    with pytest.raises(Killed):
        running.result()


def test_a_call_of_squeue_serves_all_allocations_and_finds_what_a_dead_runner_left(slurm, tmp_path):
    (tmp_path / "alive").mkdir()
    Exchange(tmp_path / "alive").beat()
    rows = ["1|RUNNING|None|alive", "2|PENDING|Priority|dead", "3|CANCELLED|None|dead", "4|RUNNING|None|ours"]
    (slurm.folder / "others").write_text("".join(f"|{tmp_path}/".join(row.rsplit("|", 1)) + "\n" for row in rows))
    watcher, done = Watcher("shoal-test", replace(QUICK, usual=3600)), threading.Event()
    with watcher.following(tmp_path / "ours"), ThreadPoolExecutor() as threads:
        threads.submit(watcher.keep_watching, done)
        until(lambda: slurm.calls("scancel"))
        found = [watcher.rows_of(tmp_path / name, 0) for name in ("ours", "alive")]
        done.set()
    assert found == [[commands.Row(*row.split("|")[:3], tmp_path / row.split("|")[3])] for row in (rows[3], rows[0])]
    assert (len(slurm.calls("squeue")), slurm.calls("scancel")) == (2, ["--quiet 2"])
