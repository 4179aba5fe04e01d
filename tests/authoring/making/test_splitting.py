import random

import pytest

from shoal.authoring.making import splitting
from shoal.authoring.making.choices import Task
from verifiers.errors import BenchmarkError


@pytest.mark.parametrize("task", Task)
def test_a_split_poses_its_task_and_depends_on_the_seed_alone(task):
    names = [*"ABCDEFGH", "A+B", "A+C", "B+C", "D+E", "F+G", "A+Z"]
    conditions = [(line, name) for line in "wxyz" for name in names]
    found = set()
    for seed in range(20):
        test = splitting.split(conditions, task, separator="+", fraction=0.3, seed=seed)
        random.Random(seed).shuffle(conditions)
        assert test == splitting.split(conditions, task, separator="+", fraction=0.3, seed=seed)
        assert splitting.tasks_of(set(conditions) - test, test, "+") == {task: len(test)}
        found.add(frozenset(test))
    assert len(found) > 3


@pytest.mark.parametrize(("public", "hidden"), [("A+B", "B + A"), ("A", "A+ctrl"), ("A_B", "B_A")])
def test_a_condition_on_both_sides_is_refused_whatever_the_order_of_its_parts(public, hidden):
    splitting.refuse_leaks([("x", public)], [("y", hidden)], "+")
    with pytest.raises(BenchmarkError, match="The split leaks: 1 condition"):
        splitting.refuse_leaks([("x", public)], [("x", hidden)], "+")


def test_a_task_that_the_labels_do_not_allow_is_not_offered():
    assert splitting.possible([(name,) for name in "ABCD"], "+") == [Task.PERTURBATIONS]
    assert splitting.possible([("A",), ("B",)], "+") == []
