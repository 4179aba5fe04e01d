"""A challenge's rules in plain words, which its page and the guide for agents share."""

from collections.abc import Iterator
from datetime import UTC

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import teams


def rules(benchmark: Benchmark) -> Iterator[str]:
    spec = benchmark.spec
    if spec.closes_at:
        when = f"{spec.closes_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        yield f"The deadline is {when}, by the server's clock. What has arrived by then counts, even if it runs later."
    if spec.private_routes:
        yield (
            "Until the close, only your team and the maintainers see your code, branches, logs, outputs, assets and "
            "notes. Scores, authors and issues are public. At the close, everything is."
        )
    if teams.has_roster(benchmark):
        yield "Only those on the roster take part."
    if benchmark.is_challenge:
        part = "the sealed part" if benchmark.verifier.is_sealed else "its public score"
        yield "A team shares its routes and one quota."
        yield f"One result counts for each entrant, by {part}: the one that they pick, or else their best open one."
        if benchmark.revealed_at and not benchmark.is_closed:
            when = f"{benchmark.revealed_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
            yield f"The sealed part was revealed at {when}, so later work does not count in the final results."
    if spec.terms:
        yield "A person must accept the data's terms before they or their agents download it, or push."
