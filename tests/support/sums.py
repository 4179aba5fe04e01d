"""A benchmark small enough to run the whole loop in a blink.

A route's job hands in its .txt files. The score is 100 less the distance of their sum from the key, 70, and 50 passes.
The starter's sum is 10, so main begins with 40.
"""

MARKER = "HIDDEN-7f3a"

FILES = {
    "benchmark.toml": """\
slug = "sums"
title = "Guess the sum"
summary = "Make the numbers add up to the key."

[job]
run = "sh run.sh"
outputs = ["answer.txt"]
timeout_s = 300

[verifier]
kind = "script"
command = "python {evaluator}/score.py {outputs}/answer.txt"
score = "closeness"
quantities = ["closeness"]

[[criteria]]
name = "Close enough"
quantity = "closeness"
at_least = 50

[[criteria]]
name = "Closer than main"
quantity = "closeness"
above = "main"
role = "progress"
""",
    "README.md": "# Guess the sum\n\nThe score is $100 - |s - k|$.\n",
    "CARD.md": f"The threshold is a round number. {MARKER}\n",
    "data/hint.txt": "It is below 100.\n",
    "evaluator/key.txt": f"70 {MARKER}\n",
    "evaluator/score.py": """\
import json, pathlib, sys
key, marker = (pathlib.Path(__file__).parent / "key.txt").read_text().split()
print("scoring against", marker)
words = pathlib.Path(sys.argv[1]).read_text().split()
if "crash" in words:
    raise SystemExit(marker)
if not all(word.lstrip("-").isdigit() for word in words):
    print(json.dumps({"passes": False, "problems": ["answer.txt holds something that is no number."]}))
else:
    print(json.dumps({"passes": True, "closeness": 100 - abs(sum(map(int, words)) - int(key)), "note": marker}))
""",
    "starter/run.sh": 'cat *.txt > "$SHOAL_OUTPUT/answer.txt"\n',
    "starter/a.txt": "10\n",
}


def write(folder, files):
    """Write each file, or delete it if its content is None."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def edit(folder, name, old, new):
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
