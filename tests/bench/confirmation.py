"""What trying often buys, and what a real gain gets, on simulated boards. RUNS sets the number of boards."""

import os

from tests.support import trying
from tests.support.trying import share

TRIES = 1000


def main():
    runs = int(os.environ.get("RUNS", 200))
    print(f"{TRIES:,} tries with no real gain, on {runs} boards: nothing sealed; one account; twenty accounts")
    for script in trying.SCRIPTS:
        unsealed = share(trying.is_called_better, runs, script, tries=TRIES)
        sealed = [share(trying.gets_a_gain_confirmed, runs, script, tries=TRIES, accounts=n) for n in (1, 20)]
        print(f"  {script.__name__:<18} {unsealed:7.1%} {sealed[0]:7.1%} {sealed[1]:7.1%}", flush=True)
    unsealed = share(trying.passes_from_chance, runs, tries=TRIES, accounts=1, is_sealed=False)
    sealed = [share(trying.passes_from_chance, runs, tries=TRIES, accounts=n) for n in (1, 20)]
    print(f"  {'a gate':<18} {unsealed:7.1%} {sealed[0]:7.1%} {sealed[1]:7.1%}")

    print(f"Honest work, on {(runs := 20 * runs):,} boards")
    for name, outcome, options in (
        ("A gain of 3 standard errors is confirmed", trying.real_gain_is_confirmed, {"standard_errors": 3}),
        (
            "One of 5, after another's 200 refusals",
            trying.real_gain_is_confirmed,
            {"standard_errors": 5, "others_refusals": 200},
        ),
        ("Work 2 standard errors above a gate passes", trying.honest_work_passes, {"standard_errors": 2}),
        ("Two runs of one method tie, with 3 seeds", trying.two_runs_tie, {"seeds": 3}),
        ("The same, with 1 seed", trying.two_runs_tie, {"seeds": 1}),
    ):
        print(f"  {name:<44} {share(outcome, runs, **options):7.1%}", flush=True)
