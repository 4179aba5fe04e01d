"""What the public sees of a check where nothing is sealed."""

from verifiers.results.check import Scored


def coarsened(scored: Scored) -> Scored:
    raise NotImplementedError
