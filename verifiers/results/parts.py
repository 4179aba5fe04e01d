"""The open and the sealed part's checks as one result, with the evidence that confirmations are decided from."""

import hashlib

from verifiers.benchmark.spec import Spec
from verifiers.results.check import Check, Group, Scored, Verdict
from verifiers.results.evidence import Evidence, Part


def asked_about(spec: Spec) -> list[tuple[str, Group | None]]:
    """Each quantity and group that a confirmation may need: the score, and what required criteria bound."""
    asked: list[tuple[str, Group | None]] = [(spec.verifier.score, None)] if spec.verifier.score else []
    for criterion in (each for each in spec.criteria if each.role == "required"):
        asked += [(criterion.quantity, group) for group in criterion.groups()] or [(criterion.quantity, None)]
    return list(dict.fromkeys(asked))


def together(shown: Scored, sealed: Scored, evidence: tuple[Part, Part]) -> Scored:
    """The open part's result, with the sealed part's check beside it."""
    prints = {shown.fingerprint: None, sealed.fingerprint: None}
    both = f"sha256:{hashlib.sha256(''.join(prints).encode()).hexdigest()}" if len(prints) > 1 else shown.fingerprint
    found = Evidence(open=[evidence[0]], sealed=[evidence[1]])
    update = {"sealed": sealed.check, "of_sealed_part": sealed, "evidence": found, "fingerprint": both}
    return shown.model_copy(update=update)


def unscored(shown: Scored, evidence: Part, verdict: Verdict) -> Scored:
    """The same where the sealed part could not be scored. That confirms nothing, and nobody is told why."""
    sealed = Scored(check=Check(verdict=verdict), fingerprint=shown.fingerprint)
    return together(shown, sealed, (evidence, Part(estimates={}, accepted=False)))
