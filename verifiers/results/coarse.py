"""What the public sees of a check where nothing is sealed."""

from verifiers.benchmark.spec import Spec
from verifiers.results.check import Controls, Scored


def rounds(spec: Spec, controls: Controls) -> bool:
    """Whether nothing is sealed. A version that was published before sealing was the default stays as it was."""
    return spec.verifier.sealed is not None and not controls.in_force(spec).sealed


def coarsened(scored: Scored) -> Scored:
    raise NotImplementedError
