"""Each condition's change from its control cells, from which regimes are derived."""

from verifiers.errors import BenchmarkError
from verifiers.kinds.cells.baselines import Training
from verifiers.kinds.cells.key import Key
from verifiers.kinds.cells.settings import Settings
from verifiers.kinds.profiles.cell_labels import controls_of, describe
from verifiers.kinds.profiles.regimes import Effects


def effects(table: Settings, key: Key, training: Training) -> Effects:
    """Each file is measured against its own controls. Where one has none, the other's stand in."""
    averages, graded = key.profiles.averages, key.profiles.average.copy()
    resting = {label: mean for label, mean in training.means.items() if label[-1] == table.control}
    peers = zip(controls_of(table, key.conditions), key.conditions.peers, strict=True)
    for slot, (control, members) in enumerate(peers, len(graded)):
        own = averages.means[slot] if averages.cells[slot] else resting.get(control)
        if own is None:
            raise BenchmarkError(f"A derived regime needs the control cells {describe([control])}, in truth or train.")
        graded[members] -= own
        resting.setdefault(control, own)
    changes = {
        label: mean - resting[control]
        for label, mean in training.means.items()
        if (control := (*label[:-1], table.control)) in resting
    }
    return Effects(graded, changes)
