from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from shoal.apps.benchmarks.models import Benchmark
from shoal.flow.advancing import step
from tests.support import sums
from tests.support.users import until

pytestmark = pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite locks no rows")


def test_whoever_waits_for_a_benchmark_while_its_verifier_changes_gets_the_new_one(site):
    sums.edit(site.benchmark, "evaluator/key.txt", "70", "71")
    site.publish()
    benchmark = Benchmark.objects.get()

    def version():
        try:
            with step(benchmark.id) as locked:
                return locked.verifier.version
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with step(benchmark.id), connection.cursor() as cursor:
            Benchmark.objects.update(current=benchmark.verifiers.get(version=1))
            waiting = pool.submit(version)
            blocked = "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            until(lambda: cursor.execute(blocked).fetchone())
        assert waiting.result() == 1
