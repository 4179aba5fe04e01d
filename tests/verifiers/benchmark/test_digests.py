import pytest

from tests.verifiers.tiny import ROWWISE, criterion
from verifiers.benchmark.digests import changes, job_digest, verifier_digest
from verifiers.benchmark.folder import Entry
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.spec import Job, parse

TOML = ROWWISE + criterion('above = 1\nwhere = { cell_type = "B" }')
PATHS = ["README.md", "CARD.md", "benchmark.toml", "data/a", "evaluator/a", "starter/a"]


def version(old="", new="", changed=None):
    entries = [Entry(path=path, digest=f"sha256:{int(path == changed):064}", size=1) for path in PATHS]
    return parse(TOML.replace(old, new).encode()), entries


@pytest.mark.parametrize(
    "other",
    [
        version("Tiny", "Small"),
        version("Good", "Fine"),
        version("above = 1", 'above = 1.0\nrole = "required"'),
        version('"B"', '["B"]'),
        version("[job]", 'credit = "Ours"\n[job]\ntimeout_s = 600'),
        version("[verifier]", '[verifier]\nscore = "overall"\nbetter = "higher"\nbounds = {}'),
        version("[job]", '[prepare]\nkind = "simulate"\ngenerator = "perturbation"\n[job]'),
        version("[job]", '[[references]]\nname = "A"\nquantities = {}\n[job]'),
        *(version(changed=path) for path in ("README.md", "CARD.md", "benchmark.toml", "starter/a")),
        (version()[0], version()[1][::-1]),
    ],
)
def test_wording_and_spelling_make_no_version(other):
    assert verifier_digest(*other) == verifier_digest(*version())
    assert changes(*version(), *other) == []


@pytest.mark.parametrize(
    ("other", "phrase", "reruns"),
    [
        (version(changed="evaluator/a"), "answer key or scorer", False),
        (version('"effect"', '"other"'), "verifier settings", False),
        (version("above = 1", "at_least = 1"), "criteria", False),
        (version('"B"', '"T"'), "criteria", False),
        (version(changed="data/a"), "public data", True),
        (version("run.py", "go.py"), "job", True),
    ],
)
def test_what_a_verdict_depends_on_makes_a_version(other, phrase, reruns):
    assert verifier_digest(*other) != verifier_digest(*version())
    assert (job_digest(*other) != job_digest(*version())) == reruns
    assert changes(*version(), *other) == [phrase]


def test_a_new_revision_of_the_kind_makes_a_version(monkeypatch):
    before = verifier_digest(*version())
    monkeypatch.setattr(KINDS["rowwise"], "revision", 99)
    assert verifier_digest(*version()) != before


def test_an_optional_key_of_a_later_release_changes_nothing():
    class LaterJob(Job):
        gpus: int = 0

    spec, entries = version()
    later = spec.model_copy(update={"job": LaterJob(**dict(spec.job))})
    assert verifier_digest(later, entries) == verifier_digest(spec, entries)
