"""Made-up tasks in the layout of mmp-bench, whose real release the tests do not have. Each passes with 3 of 4 calls."""

from tests.support.sums import MARKER, write

GOOD, POOR = "gene,call\na,1\nb,0\nc,1\nd,1\n", "gene,call\na,0\nb,1\nc,1\nd,1\n"
PROMPT = (
    "# Call the genes\r\n\r\nRead `/app/raw/wells.csv` (5 µM).\r\n\r\nWrite `/app/{answer}`, with gene and call.\r\n"
)

_SCORER = """\
import argparse, csv, json, os, sys
from pathlib import Path
HERE = Path(__file__).resolve().parent
{inputs}
truth, given = (dict(list(csv.reader(open(path)))[1:]) for path in (key, answer))
right = sum(given[gene] == call for gene, call in truth.items())
result = dict(final_pass=right >= 3, right=right, secret=7.25)
{output}
"""
KEY = "key = HERE / 'planted_truth.csv'\n"
PRINTS = "print('scoring'); print(json.dumps(result, indent=2))"
FILE = KEY + "answer = sys.argv[1]"
FOLDERS = (
    KEY
    + """parser = argparse.ArgumentParser()
parser.add_argument("--workspace", type=Path, required=True)
parser.add_argument("--submission", type=Path, required=True)
parser.add_argument("--output", type=Path, required=True)
args = parser.parse_args()
assert (args.workspace / "raw" / "wells.csv").exists()
answer = args.submission / "calls.csv"
"""
)
TO_OUTPUT = "args.output.write_text(json.dumps(result))"
VARIABLES = """key = Path(os.environ.get("VERIFIER_TESTS", "/tests")) / "planted_truth.csv"
app = Path(os.environ.get("VERIFIER_APP", "/app"))
answer = app / "calls.csv"
"""
TRUTH = "key, answer = os.environ['PLANTED_TRUTH'], sys.argv[1]"


def task(folder, inputs=FILE, output=PRINTS, scorer="score.py", answer="calls.csv", files=None):
    beside = f"evaluator/{scorer}".rpartition("/")[0]
    return write(
        folder,
        {
            "task.md": PROMPT.format(answer=answer),
            "CARD.md": f"A stand-in. {MARKER}\n",
            "data/task.txt": f"Produce {answer}.\n",
            "data/raw/wells.csv": "gene,size\na,9\nb,1\nc,8\nd,2\n",
            f"{beside}/planted_truth.csv": f"gene,{MARKER}\na,1\nb,0\nc,1\nd,0\n",
            f"evaluator/{scorer}": _SCORER.format(inputs=inputs, output=output),
            **(files or {}),
        },
    )
