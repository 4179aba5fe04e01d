"""Where a snapshot keeps what."""

CONTENTS = "snapshot.json"
CHECKSUMS = "SHA256SUMS"
LEADERBOARD = "leaderboard.csv"
BUNDLE = "repository.bundle"
CITATION = "CITATION.cff"
CRATE = "ro-crate-metadata.json"
REPORT = "report.tex"
METHODS = "methods.txt"
# It has data/ and, once the key is released, evaluator/.
BENCHMARK = "benchmark"


def receipt(check: int) -> str:
    return f"receipts/{check}.json"


def outputs(check: int) -> str:
    return f"outputs/{check}"


def page(check: int) -> str:
    return f"checks/{check}.html"
