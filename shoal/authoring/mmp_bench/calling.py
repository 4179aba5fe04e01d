"""How a task's scorer is called: its arguments and variables, with placeholders for the paths."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from posixpath import basename, splitext

from shoal.authoring.mmp_bench.known import Known
from shoal.authoring.mmp_bench.scorer import Input, Scorer
from shoal.authoring.mmp_bench.task import Task
from verifiers.errors import BenchmarkError
from verifiers.text import some

_ADVICE = "Give --command, such as 'python {evaluator}/score.py {outputs}/answer.csv'."
_NOT_OURS = ("HOME", "PATH", "TMPDIR", "LANG", "PYTHONPATH")


@dataclass(frozen=True)
class Call:
    """Besides the verifier's own placeholders, {answer}, {submission} and {result} are still to be filled."""

    arguments: str
    env: dict[str, str]

    def takes(self, placeholder: str) -> bool:
        return any(f"{{{placeholder}}}" in text for text in (self.arguments, *self.env.values()))


def find_scorer(task: Task) -> str:
    """Its path under evaluator/. The endpoint's scorer, in EP/, goes before those of checkpoints."""
    programs = [name for name in task.evaluator if name.endswith(".py")]
    for pattern in (
        r"score(_submission)?\.py",
        r"EP/score(_submission)?\.py",
        r"(.*/)?(scor|grad|eval|verif)[^/]*",
        ".*",
    ):
        found = [name for name in programs if re.fullmatch(pattern, name)]
        if len(found) == 1:
            return found[0]
        if found:
            raise BenchmarkError(f"The scorer could be any of {some(found)} in evaluator/. {_ADVICE}")
    raise BenchmarkError(f"evaluator/ has no Python scorer. {_ADVICE}")


def known_call(task: Task, scorer: Scorer, known: Known) -> Call:
    """The release's command. A variable that moves the scorer's own files out of /logs is set as well."""
    roles = {each.name: _role(task, each, "{submission}") for each in scorer.variables()}
    moved = {name: role for name, role in roles.items() if role in ("{scratch}", "{result}")}
    return Call(known.arguments, {**moved, **known.env})


def inferred_call(task: Task, scorer: Scorer, outputs: Sequence[str]) -> Call:
    named = {basename(text) for text in scorer.strings()}
    folder_words = any(re.search(r"workspace|dir|folder", each.name) for each in scorer.arguments())
    looks_up = basename(outputs[0]) in (named if folder_words or len(outputs) > 1 else scorer.joined())
    handed = "{submission}" if looks_up and not scorer.looks_beside_its_argument() else "{answer}"
    words, env = list[str](), {}
    for each in scorer.arguments():
        role = _role(task, each, handed) or ("" if words or each.name.startswith("-") else handed)
        if role and (each.required or not role.startswith("{evaluator}") or _is_absolute(each)):
            words += [*([shlex.quote(each.name)] if each.name.startswith("-") else []), _word(role)]
        elif each.required:
            raise BenchmarkError(f"The scorer needs {each.name}, and nothing shows what that is. {_ADVICE}")
    for each in (each for each in scorer.variables() if each.name not in _NOT_OURS):
        if role := _role(task, each, handed):
            env[each.name] = role
        elif each.required:
            raise BenchmarkError(f"The scorer needs ${each.name}, and nothing shows what that is. {_ADVICE}")
    call = Call(" ".join(words), env)
    if not (call.takes("answer") or call.takes("submission")):
        raise BenchmarkError(f"Nothing shows how the scorer is told where the answer is. {_ADVICE}")
    return call


def _role(task: Task, given: Input, handed: str) -> str:
    """What an input stands for, by its default and then by the words of its name. Empty if that is unclear."""
    words = set(re.split(r"[^a-z]+", given.name.lower()))
    defaults = {basename(text) for text in given.default}
    hidden = [name for name in task.evaluator if not name.endswith(".py")]
    is_folder = bool(words & {"dir", "folder", "root"})
    if words & {"out", "output", "result", "report", "score", "reward", "log", "logs"} and "/app" not in given.default:
        if any(splitext(name)[1] not in ("", ".json") for name in defaults):
            return "{answer}" if any(text.startswith("/app/") for text in given.default) else ""
        if not words & {"level", "threshold"}:
            return "{scratch}" if is_folder or words & {"log", "logs"} else "{result}"
    if words & {"tests", "evaluator"} or "/tests" in given.default:
        return "{evaluator}"
    if named := [name for name in hidden if basename(name) in defaults]:
        return f"{{evaluator}}/{named[0]}" if len(named) == 1 else ""
    if keys := words & {"truth", "key", "gold", "labels", "threshold", "thresholds", "reference"}:
        alike = [name for name in hidden if keys & set(re.split(r"[^a-z]+", name.lower()))] or hidden
        return "{evaluator}" if is_folder else f"{{evaluator}}/{alike[0]}" if len(alike) == 1 else ""
    if words & {"workspace", "data"} and "app" not in words:
        return "{data}"
    if "app" in words or "/app" in given.default:
        return "{submission}"
    if words & {"sub", "submission", "answer", "answers", "outputs", "pred", "prediction", "predictions"}:
        return "{submission}" if is_folder else "{answer}" if words & {"file", "csv"} else handed
    return ""


def _is_absolute(given: Input) -> bool:
    return any(text.startswith("/") for text in given.default)


def _word(role: str) -> str:
    placeholder, slash, rest = role.partition("/")
    return placeholder + (shlex.quote(slash + rest) if slash else "")
