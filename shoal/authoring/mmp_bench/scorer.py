"""What a scorer's source shows of its inputs, and of the files that it reads and writes."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from verifiers.errors import BenchmarkError

_WRITING_TO_ARGUMENT = ("to_csv", "to_json", "to_parquet", "savetxt", "savez", "makedirs")
_WRITING_TO_ITSELF = ("write_text", "write_bytes", "mkdir", "touch")


@dataclass(frozen=True)
class Input:
    """An option, a positional argument or a variable. `default` holds the strings in its default value."""

    name: str
    required: bool
    default: tuple[str, ...] = ()


class Scorer:
    def __init__(self, path: Path, beside: list[Path]) -> None:
        """`beside` are the evaluator's other modules. Those that the scorer imports count as a part of it."""
        self._own = list(ast.walk(_parse(path)))
        imports = " ".join(ast.unparse(node) for node in self._own if isinstance(node, ast.Import | ast.ImportFrom))
        used = [other for other in beside if other != path and other.stem in re.findall(r"\w+", imports)]
        self._nodes = self._own + [node for other in used for node in ast.walk(_parse(other))]
        self._values: dict[str, list[ast.AST]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._values.setdefault(ast.unparse(target), []).append(node.value)

    def strings(self) -> set[str]:
        """Those that could be paths, which leaves out sentences."""
        return {text for node in self._nodes if (text := _text(node)) and not re.search(r"\s", text)}

    def arguments(self) -> list[Input]:
        declared = []
        for call in sorted(_calls(self._own, "add_argument"), key=lambda call: (call.lineno, call.col_offset)):
            name = max((_text(each) for each in call.args), key=len, default="")
            given = {each.arg: each.value for each in call.keywords}
            required = not name.startswith("-") or ("required" in given and ast.unparse(given["required"]) == "True")
            if name and "action" not in given:
                declared.append(Input(name, required, self._reach(given.get("default"))))
        source = [ast.unparse(node) for node in self._own if isinstance(node, ast.Subscript)]
        places = [int(found[1]) for each in source if (found := re.fullmatch(r"(?:sys\.)?argv\[-?(\d):?\]", each))]
        if declared or not any(places):
            return declared
        if flags := sorted(text for text in self.strings() if re.fullmatch(r"--[a-z][\w-]+", text)):
            return [Input(flag, False) for flag in flags]
        return [Input(self._name_of(place), True) for place in range(1, max(places) + 1)]

    def _name_of(self, place: int) -> str:
        named = (name for name, values in self._values.items() if f"argv[{place}]" in ast.unparse(values[0]))
        return "submission" if place == 1 else next(named, f"argument {place}")

    def variables(self) -> list[Input]:
        found = {}
        for node in self._nodes:
            if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
                if ast.unparse(node.value).endswith("environ"):
                    found[_text(node.slice)] = Input(_text(node.slice), True)
            elif (
                isinstance(node, ast.Call) and node.args and ast.unparse(node.func).endswith(("environ.get", "getenv"))
            ):
                default = self._reach(node.args[1] if node.args[1:] else None)
                found.setdefault(_text(node.args[0]), Input(_text(node.args[0]), False, default))
        return [each for name, each in found.items() if name]

    def joined(self) -> set[str]:
        """The names that it looks for in some folder, other than as the default of an argument."""
        defaults = [node.value for node in self._nodes if isinstance(node, ast.keyword) and node.arg == "default"]
        defaults += [node for node in self._nodes if isinstance(node, ast.IfExp) and "argv" in ast.unparse(node.test)]
        skipped = {id(node) for default in defaults for node in ast.walk(default)}
        parts: list[ast.AST] = []
        for node in (node for node in self._nodes if id(node) not in skipped):
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.Add):
                parts.append(node.right)
            elif isinstance(node, ast.JoinedStr):
                parts += [value for value in node.values if _text(value).startswith("/")]
            elif isinstance(node, ast.Call) and _called(node) in ("join", "joinpath", "Path"):
                parts += node.args if _called(node) == "joinpath" else node.args[1:]
        return {posixpath.basename(text) for part in parts for text in self._reach(part)}

    def looks_beside_its_argument(self) -> bool:
        """Then that argument is a file, whatever other names the scorer knows."""
        source = [ast.unparse(node) for node in self._own if isinstance(node, ast.Attribute)]
        given = [name for name, values in self._values.items() if "argv[1]" in ast.unparse(values[0])]
        start = "|".join([r"Path\((sys\.)?argv\[1\]\)", *map(re.escape, given)])
        return any(re.fullmatch(rf"({start})\.(parent|with_name)", each) for each in source)

    def writes(self) -> bool:
        return any(self._targets())

    def written(self) -> set[str]:
        """The base names of the files that it writes, where they are spelled out."""
        last = (self._last_part(target, 4) for target in self._targets())
        return {posixpath.basename(text) for texts in last for text in texts}

    def prints_json(self) -> bool:
        source = [ast.unparse(call) for call in _calls(self._own, "print", "write", "dump")]
        return any(re.match(r"(print|sys\.stdout\.write)\(.*dumps\(|.*dump\(.*stdout", each) for each in source)

    def _targets(self) -> Iterator[ast.AST]:
        for call in _calls(self._nodes, "open", *_WRITING_TO_ARGUMENT, *_WRITING_TO_ITSELF):
            name, values = _called(call), [*call.args, *(each.value for each in call.keywords)]
            if name == "open" and not any(re.fullmatch(r"[wax][bt+]*", _text(value)) for value in values):
                continue
            if isinstance(call.func, ast.Attribute) and name not in _WRITING_TO_ARGUMENT:
                yield call.func.value
            else:
                yield from call.args[:1]

    def _last_part(self, node: ast.AST, depth: int) -> list[str]:
        match node:
            case ast.Name() if depth:
                return [text for value in self._values.get(node.id, []) for text in self._last_part(value, depth - 1)]
            case ast.BinOp(right=last) | ast.JoinedStr(values=[*_, last]) | ast.Call(args=[*_, last]):
                return self._last_part(last, depth)
            case ast.IfExp():
                return self._last_part(node.body, depth) + self._last_part(node.orelse, depth)
        return [_text(node)] if _text(node) else []

    def _reach(self, node: ast.AST | None) -> tuple[str, ...]:
        """The strings in an expression, and the constants that its names stand for."""
        inside = list(ast.walk(node)) if node else []
        named = [value for each in inside if isinstance(each, ast.Name) for value in self._values.get(each.id, [])]
        return tuple(text for each in inside + named if (text := _text(each)))


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError, RecursionError) as error:
        raise BenchmarkError(f"{path} cannot be read as Python: {error}. Give --command and --output.") from error


def _text(node: ast.AST) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _called(call: ast.Call) -> str:
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def _calls(nodes: list[ast.AST], *names: str) -> list[ast.Call]:
    return [node for node in nodes if isinstance(node, ast.Call) and _called(node) in names]
