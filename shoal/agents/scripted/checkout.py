"""The agent's checkout, through the commands that any agent has: git and shoal."""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from shoal.client import ShoalError
from shoal.client.workplace import workplace

_SETTINGS = "settings.json"


class CannotSearch(Exception):
    pass


def git(*arguments: str, check: bool = True) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, text=True)
    if check and done.returncode:
        raise ShoalError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


def shoal(*arguments: str) -> Any:
    """Its JSON. A verdict is an answer, whatever the exit status, and only a refusal is raised."""
    done = subprocess.run(["shoal", *arguments, "--json"], stdout=subprocess.PIPE, text=True)
    try:
        answer = json.loads(done.stdout)
    except ValueError:
        raise ShoalError(f"shoal {arguments[0]} gave no answer, and exited with status {done.returncode}.") from None
    if done.returncode and "code" in answer:
        raise ShoalError(answer["detail"], code=answer["code"])
    return answer


@dataclass(frozen=True)
class Files:
    """The two files of a scripted route. `task` tells the method where the data is."""

    script: Path
    task: dict[str, Any]

    @classmethod
    def here(cls) -> Self:
        with workplace() as here:
            layout = here.benchmark.client.get(f"/b/{here.benchmark.slug}/format.json")
            command = here.benchmark.details()["job"]["run"]
        if layout["kind"] != "rowwise":
            raise CannotSearch(f"they know only the kind rowwise, and this is {layout['kind']}")
        if not (table := layout["public"]) or not table["train"].endswith(".h5ad"):
            raise CannotSearch("they need the training data as a public h5ad file, and a public list of rows")
        if not (found := re.fullmatch(r"python3? +([\w-]+\.py)", command.strip())):
            raise CannotSearch("they need a job that runs one Python file, such as `python run.py`")
        task = {name: table.get(name) for name in ("layer", "context", "perturbation", "combinations")}
        task |= {name: table[name].removeprefix("data/") for name in ("train", "rows")}
        # An h5ad file may stand in for a table of the same name.
        output = PurePosixPath(layout["by_content"][0].removesuffix(".gz")).with_suffix(".h5ad")
        return cls(Path(found[1]), task | {"output": str(output)})

    def recipes_at(self, commit: str) -> dict[str, list[str]]:
        """None at all, if its method is someone else's."""
        with suppress(ValueError, LookupError, TypeError):
            return dict(json.loads(git("show", f"{commit}:{_SETTINGS}", check=False))["recipes"])
        return {}

    def commit(self, recipes: dict[str, list[str]], message: str) -> None:
        """This also ends a merge, as both files are written anew."""
        shutil.copyfile(Path(__file__).with_name("method.py"), self.script)
        Path(_SETTINGS).write_text(json.dumps({"task": self.task, "recipes": recipes}, indent=2) + "\n")
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "--message", message)


def begin_merge(commit: str) -> None:
    """Where the two sides conflict, the other's lines win, until `Files.commit` settles the recipes."""
    git("merge", "--quiet", "--no-commit", "--no-ff", "--strategy-option=theirs", commit)


def lacks_main() -> bool:
    git("fetch", "--quiet", "origin", "main")
    return bool(git("rev-list", "--max-count=1", "HEAD..origin/main"))
