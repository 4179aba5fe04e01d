"""Which files a task asks for, from its prompt and the names in its scorer."""

import re
from posixpath import basename

from shoal.authoring.mmp_bench.scorer import Scorer
from shoal.authoring.mmp_bench.task import Task
from verifiers.errors import BenchmarkError
from verifiers.text import some

_SUFFIXES = "csv|tsv|parquet|jsonl|json|txt|h5ad|h5|npy|npz|feather|xlsx|ya?ml|md"
_FILE = re.compile(rf"(?<![\w./*<>{{}}-])[\w./+-]*\w\.(?:{_SUFFIXES})(?:\.gz)?(?![\w-]|\.\w)")
_ASKING = re.compile(
    r"\b(writ|sav|submi|produc|creat|leave|output|deliver|answer|hand in|overwrit|fill)", re.IGNORECASE
)
_WORDING = {"task.md", "task.txt", "README.md", "CARD.md"}


def outputs_of(task: Task, scorer: Scorer | None, known: str = "") -> list[str]:
    """Paths under /app. `known` is the name of one of them, which then comes first."""
    mentioned, asked = _mentions(task.prompt)
    inputs = {basename(name) for name in task.data} | _WORDING
    read = (
        {basename(text) for text in scorer.strings() if _FILE.fullmatch(text)} - scorer.written() if scorer else set()
    )
    hidden = {basename(name) for name in task.evaluator}
    new = [name for name in mentioned if name not in inputs and (name not in hidden or name in asked)]
    shared = [name for name in new if name in read]
    if known:
        names = [known, *shared]
    else:
        # A scorer that takes the answer as its argument need not know its name.
        names = shared or _only(
            [name for name in new if name in asked and not name.endswith(".md")],
            new,
            sorted(read - inputs - hidden),
            [name for name in asked if name not in _WORDING],
        )
    return [mentioned.get(name, name) for name in dict.fromkeys(names)]


def unread(task: Task, outputs: list[str]) -> list[str]:
    """Other tables that the prompt asks for."""
    mentioned, asked = _mentions(task.prompt)
    taken = {basename(name) for name in [*task.data, *outputs, *_WORDING]}
    return [mentioned[name] for name in asked if name not in taken and not name.endswith((".md", ".txt"))]


def _only(*guesses: list[str]) -> list[str]:
    """The first guess that names anything, which must name one file."""
    names = next((guess for guess in guesses if guess), [])
    if len(names) == 1:
        return names
    doubt = (
        f"The answer could be any of {some(names)}" if names else "Neither prompt nor scorer names the answer's file"
    )
    raise BenchmarkError(f"{doubt}. Give --output NAME for each file that the scorer reads.")


def _mentions(prompt: str) -> tuple[dict[str, str], list[str]]:
    """Each base name with its path under /app, and those that follow words such as "write" in their paragraph."""
    paths, asked = dict[str, str](), []
    # A heading, or a line that ends in a colon, belongs to what follows it.
    for paragraph in re.split(r"\n\s*\n", re.sub(r"(?m)(^#.*|:)\n\s*\n", r"\1\n", prompt)):
        verb = _ASKING.search(paragraph)
        for found in _FILE.finditer(paragraph):
            name, path = basename(found[0]), found[0].removeprefix("/app/").removeprefix("./")
            if found[0].startswith("//"):  # A web address.
                continue
            if paths.get(name, name) == name:
                paths[name] = name if path.startswith(("/", ".")) else path
            if verb and verb.start() <= found.start() and name not in asked:
                asked.append(name)
    return paths, asked
