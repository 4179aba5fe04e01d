"""A real Slurm of one node, from Debian's slurm-wlm, with its own configuration, munge key and ports, on loopback."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.users import until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
MessageTimeout=5
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=low Nodes=ALL Default=YES MaxTime=60 PriorityTier=1
PartitionName=urgent Nodes=ALL MaxTime=60 PriorityTier=2 PreemptMode=OFF
PartitionName=brief Nodes=ALL MaxTime=1 PriorityTier=1
"""


class RealSlurm:
    def __init__(self):
        if not all(map(shutil.which, ("slurmctld", "slurmd", "munged", "sbatch"))) or os.geteuid() != 0:
            pytest.skip("This needs root, and Debian's slurm-wlm.")
        # Slurm binds to the address of the machine's name.
        if socket.gethostbyname(host := socket.gethostname().partition(".")[0]) != "127.0.0.1":
            pytest.skip("This machine's name must stand for 127.0.0.1.")
        # Every user must be able to reach munge's socket.
        self.folder, self._daemons = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp")), {}
        self.folder.chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            ports = [each.getsockname()[1] for each in (one, other)]
        text = CONFIGURATION.format(host=host, ports=ports, user=getpass.getuser(), folder=self.folder)
        (self.folder / "slurm.conf").write_text(text)
        (self.folder / "munge.key").touch(0o600)
        (self.folder / "munge.key").write_bytes(os.urandom(128))
        self.node, self.variables = host, {"SLURM_CONF": str(self.folder / "slurm.conf")}

    def __enter__(self):
        try:
            files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
            self.start("munged", "--foreground", *(f"--{key}={self.folder}/munge.{end}" for key, end in files.items()))
            until((self.folder / "munge.socket").exists)
            self.start("slurmctld", "-D")
            self.start("slurmd", "-D")
            until(lambda: self.run("sinfo", "--noheader", "--partition=low", "--format=%t", check=False) == "idle")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        try:
            if "slurmd" in self._daemons:
                self.clear()
        finally:
            for name in reversed(list(self._daemons)):
                self.stop(name)
            shutil.rmtree(self.folder)

    def start(self, name, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            self._daemons[name] = subprocess.Popen(
                [name, *arguments], env=os.environ | self.variables, cwd=self.folder, stdout=log, stderr=log
            )

    def stop(self, name):
        (daemon := self._daemons.pop(name)).terminate()
        daemon.wait(60)

    def run(self, *argv, check=True):
        done = subprocess.run(argv, env=os.environ | self.variables, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip()

    def live(self):
        return self.run("squeue", "--noheader", "--format=%i").split()

    def field(self, allocation, letters):
        return self.run("squeue", "--noheader", "--states=all", f"--jobs={allocation}", f"--format={letters}")

    def fill(self):
        """Take the whole node, from whoever has it."""
        options = ["--partition=urgent", "--cpus-per-task=2", "--mem=100", "--output=/dev/null", "--wrap=sleep 600"]
        return self.run("sbatch", "--parsable", *options)

    def clear(self):
        if live := self.live():
            self.run("scancel", *live)
        until(lambda: not self.live())
