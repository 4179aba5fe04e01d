from dataclasses import dataclass

import pytest

from shoal.runner.backends.base import Report
from shoal.runner.errors import BadConfig
from shoal.runner.folders import folders_in
from shoal.runner.job_config import Resources
from shoal.runner.running import run_tree
from shoal.sandbox import Broken, Ending, Interrupted, Killed, Outcome
from tests.support import sums
from verifiers.benchmark.spec import Job

JOB = Job(run="predict", outputs=["answer.csv"], timeout_s=60, max_timeout_s=90)


@dataclass
class Scripted:
    """A back end that starts no process."""

    ending: Ending = Ending.EXITED
    status: int | None = 0
    leaves: str = "answer.csv"

    def run(self, task, *, on_log, should_stop):
        (task.folders.output / self.leaves).write_text("1")
        return Report(Outcome(self.ending, self.status, b"", 1, 1), sandboxed=True, packages=[])


@pytest.fixture
def folders(tmp_path):
    return folders_in(tmp_path)


def test_a_back_end_gets_what_the_tree_asks_for(folders):
    asked, wanted = 'timeout_s = 90\ncores = 2\nassets = ["weights"]', []
    sums.write(folders.code, {"shoal.toml": asked, "requirements.txt": "LightGBM"})
    run = run_tree(JOB, folders, Scripted(), bring_assets=wanted.extend)
    assert (run.task.resources, run.task.requirements, wanted) == (Resources(90, 4096, 2), ["lightgbm"], ["weights"])
    assert (run.problem, run.outputs) == ("", {"answer.csv": folders.output})


def test_a_trees_settings_are_not_read_through_a_link(folders, tmp_path):
    (folders.code / "shoal.toml").symlink_to(sums.write(tmp_path, {"key": "secret = 1"}) / "key")
    with pytest.raises(BadConfig, match="must be a regular file"):
        run_tree(JOB, folders, Scripted())


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        (Scripted(status=3), "`predict` exited with status 3."),
        (Scripted(Ending.TIME, None), "its time limit of 60 s."),
        (Scripted(leaves="answer.tsv"), "did not write answer.csv"),
    ],
)
def test_a_failed_job_says_why_and_has_no_outputs(folders, backend, words):
    run = run_tree(JOB, folders, backend)
    assert (words in run.problem, run.outputs) == (True, {})


@pytest.mark.parametrize(
    ("ending", "error"), [(Ending.STOPPED, Interrupted), (Ending.KILLED, Killed), (Ending.BROKEN, Broken)]
)
def test_an_ending_from_outside_is_no_verdict_on_the_tree(folders, ending, error):
    with pytest.raises(error):
        run_tree(JOB, folders, Scripted(ending, None))
