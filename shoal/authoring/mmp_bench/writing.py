"""One task, written as a benchmark folder."""

import re
from pathlib import Path
from typing import Any

import tomlkit

from shoal.authoring.mmp_bench import answers, command, known
from shoal.authoring.mmp_bench.task import Choices, Task
from shoal.authoring.new_folder import new_folder, place
from verifiers.benchmark import spec
from verifiers.benchmark.fields import Frozen
from verifiers.errors import BenchmarkError
from verifiers.text import joined, some

_STARTER = '''\
"""Replace this with an analysis that answers the benchmark's statement.

The data is at /app, where the answer may be written too. Under `shoal run`, that folder is $SHOAL_APP.
"""

import os
from pathlib import Path

APP = Path(os.environ.get("SHOAL_APP", "/app"))
OUTPUTS = {outputs!r}

raise SystemExit(f"There is no analysis yet. Make run.py read {{APP}}, and write {{', '.join(OUTPUTS)}} there.")
'''


class Imported(Frozen):
    task: str
    slug: str
    folder: str
    outputs: list[str]
    command: str
    notices: list[str]


def import_task(folder: Path, target: Path, choices: Choices) -> Imported:
    """Raises BenchmarkError, and then nothing is written."""
    try:
        if target.resolve().is_relative_to(folder.resolve()):
            raise BenchmarkError(f"{target} is inside the task. Name another folder with --to.")
        task = Task.read(folder)
        outputs, calling = command.plan(task, choices)
        text = tomlkit.dumps(_document(task, outputs, calling, choices))
        parsed = spec.parse(text.encode())
        with new_folder(target) as draft:
            _write(task, text, parsed.job.outputs, draft)
    except OSError as error:
        raise BenchmarkError(f"{error.filename or target}: {error.strerror}.") from error
    return Imported(
        task=task.name,
        slug=parsed.slug,
        folder=str(target),
        outputs=parsed.job.outputs,
        command=calling["command"],
        notices=_notices(task, outputs, choices),
    )


def _document(task: Task, outputs: list[str], calling: dict[str, Any], choices: Choices) -> dict[str, Any]:
    about: dict[str, Any] = {"notices": ["non-commercial"]}
    if facts := known.TASKS.get(task.name):
        notices = ["semi-synthetic", "non-commercial"] if facts.semi_synthetic else ["non-commercial"]
        about = {"source": facts.source, "licence": facts.licence, "notices": notices}
    quantities = list(dict.fromkeys([*choices.quantities, *filter(None, [choices.score])]))
    verifier = {"kind": "script", "quantities": quantities, **({"score": choices.score} if choices.score else {})}
    if "\n" in calling["command"] and not choices.command:
        calling = calling | {"command": tomlkit.string(f"\n{calling['command']}\n", multiline=True)}
    limits = {"timeout_s": 1800, "max_timeout_s": 14_400, "max_memory_mb": 32_768}
    return {
        "slug": re.sub(r"[^a-z0-9]+", "-", task.name.lower()).strip("-")[:64],
        "title": task.name,
        "summary": f"Analyse the data and hand in {some(outputs)}. A frozen scorer says whether that passes.",
        "credit": known.CREDIT,
        **about,
        "job": {"run": "python run.py", "outputs": outputs, "app": True, **limits},
        "verifier": verifier | calling,
    }


def _write(task: Task, toml: str, outputs: list[str], draft: Path) -> None:
    (draft / "benchmark.toml").write_text(toml, encoding="utf-8")
    place(task.folder / "task.md", draft / "README.md")
    if (task.folder / "CARD.md").is_file():
        place(task.folder / "CARD.md", draft / "CARD.md")
    for top, names in (("data", task.data), ("evaluator", task.evaluator), ("starter", [])):
        (draft / top).mkdir()
        for name in names:
            place(task.folder / top / name, draft / top / name, share=top == "data")
    (draft / "starter/run.py").write_text(_STARTER.format(outputs=outputs), encoding="utf-8")


def _notices(task: Task, outputs: list[str], choices: Choices) -> list[str]:
    notices = []
    if task.name not in known.TASKS:
        notices.append("This is none of the twelve tasks. Check its command, and add its source, licence and notices.")
    if not choices.outputs and (others := answers.unread(task, outputs)):
        notices.append(f"The prompt also names {joined(others)}. If the scorer needs that, add it to job.outputs.")
    if not (choices.quantities or choices.score):
        notices.append("Only the verdict is public. List the scorer's fields to show in verifier.quantities.")
    return notices
