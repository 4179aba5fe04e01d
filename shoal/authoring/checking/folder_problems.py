"""What makes a folder unfit to publish, although its files can be scored."""

from collections.abc import Sequence
from pathlib import Path

from verifiers import fitness, kinds
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles.settings import ProfileSettings
from verifiers.results.check import Controls
from verifiers.results.compare import SMALLEST_GROUP
from verifiers.text import counted

# With fewer perturbations, telling them apart is a toss of a coin.
_FEWEST_SAMPLED = 3


def refuse(spec: Spec, folder: Path, entries: Sequence[Entry], controls: Controls) -> None:
    """Raises BenchmarkError."""
    fitness.require_fit(spec, folder, (entry.path for entry in entries), controls)
    if table := kinds.of(controls.in_force(spec), folder).profile_settings():
        _require_units(spec, table, folder, controls)


def _require_units(spec: Spec, table: ProfileSettings, folder: Path, controls: Controls) -> None:
    """An experiment with one stimulus or two can do no better than to test them all."""
    if any(result.interval for result in controls.results.values()):
        return
    if spec.adopt_only_better or spec.adopt_automatically:
        raise BenchmarkError(f"Adopting by comparison needs {SMALLEST_GROUP} graded perturbations.")
    hidden = {label[-1] for label in fitness.hidden_contents(table, folder)[0]}
    others = {label[-1] for label in fitness.contents(table, folder, table.train or table.truth)[0]} - hidden
    graded = len(table.graded(hidden))
    if graded < _FEWEST_SAMPLED and (others or (not table.train and graded > 1)):
        measured = len(hidden | others)
        advice = (
            "Hide more, as with --fraction in `shoal benchmark new`."
            if measured > SMALLEST_GROUP
            else f"The experiment has just {measured} in all, and some must stay public: it is too small."
        )
        raise BenchmarkError(
            f"It grades only {counted(graded, 'perturbation')}, which is too few to tell a method from luck, and an "
            f"interval needs {SMALLEST_GROUP}. {advice}"
        )
