"""The [verifier] table that runs a task's scorer unchanged."""

import re
from collections.abc import Sequence
from posixpath import basename, dirname
from shlex import quote
from typing import Any

from shoal.authoring.mmp_bench import answers, calling
from shoal.authoring.mmp_bench.known import TASKS
from shoal.authoring.mmp_bench.scorer import Scorer
from shoal.authoring.mmp_bench.task import Choices, Task
from verifiers.errors import BenchmarkError
from verifiers.text import some

_RESULT = "{scratch}/score.json"
_LIKE_A_RESULT = re.compile(r"score|result|verdict")


def plan(task: Task, choices: Choices) -> tuple[list[str], dict[str, Any]]:
    """The outputs, and the keys of [verifier] that say how to call the scorer."""
    known = TASKS.get(task.name)
    chosen = {"result": choices.result} if choices.result else {}
    if choices.command:
        outputs = list(choices.outputs) or answers.outputs_of(task, None, known.output if known else "")
        return outputs, {"command": choices.command, **chosen}
    known = known if known and known.scorer in task.evaluator else None
    program, evaluator = known.scorer if known else calling.find_scorer(task), task.folder / "evaluator"
    scorer = Scorer(evaluator / program, [evaluator / name for name in task.evaluator if name.endswith(".py")])
    outputs = list(choices.outputs) or answers.outputs_of(task, scorer, known.output if known else "")
    call = calling.known_call(task, scorer, known) if known else calling.inferred_call(task, scorer, outputs)
    # The files that the scorer names may lie beside its argument, which is then the one that it does not name.
    guessed = not (known or choices.outputs) and call.takes("answer") and basename(outputs[0]) in scorer.joined()
    if guessed and len(others := answers.unread(task, outputs)) == 1:
        outputs = [*others, *outputs]
    return outputs, _table(task, scorer, program, call, outputs) | chosen


def _table(task: Task, scorer: Scorer, program: str, call: calling.Call, outputs: Sequence[str]) -> dict[str, Any]:
    # Where it was evaluated, the answer lay among the data, and the scorer may look for both in one folder.
    beside = sorted(
        {name.partition("/")[0] for name in task.data} & scorer.joined() - {o.split("/")[0] for o in outputs}
    )
    beside = beside if call.takes("submission") and not call.takes("data") else []
    written = scorer.written() - {""}
    copies = bool(beside or written or (scorer.writes() and not call.takes("result")))
    evaluator, handed = ("{scratch}/task/evaluator", "{scratch}/answer") if copies else ("{evaluator}", "{outputs}")
    inside = _unnamed_folder(scorer, outputs)

    def fill(text: str, *, for_shell: bool) -> str:
        spell = quote if for_shell else str
        paths = {
            "evaluator": evaluator,
            "answer": f"{handed}/{spell(outputs[0])}",
            "submission": f"{handed}/{spell(inside)}" if inside else handed,
            "result": _RESULT,
        }
        return re.sub(r"\{(evaluator|answer|submission|result)\}", lambda found: paths[found[1]], text)

    lines = [fill(f"python {{evaluator}}/{quote(program)} {call.arguments}".strip(), for_shell=True)]
    table: dict[str, Any] = {"env": {name: fill(value, for_shell=False) for name, value in call.env.items()}}
    result = "" if call.takes("result") else _result_file(scorer, written)
    if copies:
        lines = [*_copying([f"ln -s {{data}}/{quote(name)} {quote(f'answer/{inside}')}" for name in beside]), *lines]
    if result:
        # One that an earlier run left in evaluator/ must not stand in for a scorer that crashes.
        find = f"find . -type f -name {quote(result)}"
        lines = [*lines[:-1], f"{find} -delete", "set +e", lines[-1], "status=$?", "echo", f"{find} -exec awk 1 {{}} +"]
        lines.append("exit $status")
    elif call.takes("result") and (scorer.writes() or not scorer.prints_json()):
        table["result"] = _RESULT
    return {"command": "\n".join(lines), **{key: value for key, value in table.items() if value}}


def _copying(links: list[str]) -> list[str]:
    """The verifier's folders are read-only, so a scorer that writes files of its own works on copies."""
    return [
        "set -e",
        "mkdir task answer",
        "cp -RL {evaluator}/. task/evaluator",
        "cp -RL {outputs}/. answer",
        "chmod -R u+w task answer",
        "ln -s {data} task/data",
        *links,
    ]


def _result_file(scorer: Scorer, written: set[str]) -> str:
    """The name of the file that holds the verdict, if that is not only printed."""
    files = sorted(name for name in written if name.endswith(".json") and re.fullmatch(r"[\w.-]+", name))
    likely = [name for name in files if _LIKE_A_RESULT.match(name)]
    if len(likely) == 1:
        return likely[0]
    if scorer.prints_json() or not files:
        return ""
    if len(files) == 1:
        return files[0]
    raise BenchmarkError(f"The verdict could be in any of {some(files)}. Give --command, and the file as --result.")


def _unnamed_folder(scorer: Scorer, outputs: Sequence[str]) -> str:
    """The folder that holds all outputs, if the scorer does not go into it by itself."""
    folder, *others = {dirname(name) for name in outputs}
    named = {part for text in scorer.strings() if not text.startswith("/app") for part in text.split("/")}
    return "" if others or basename(folder) in named else folder
