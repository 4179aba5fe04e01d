from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.db import connection
from django.db.models import Exists, OuterRef
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route
from shoal.database.prepared import Prepared


def routes(branch: str, before: datetime, benchmark: int):
    ran = Exists(Job.objects.filter(route=OuterRef("id"), benchmark=benchmark, queued_at__lt=before))
    return Route.objects.filter(benchmark=benchmark, branch=branch).select_related("head").annotate(ran=ran)[:5]


def test_a_prepared_query_gives_what_the_queryset_gives_for_each_value_and_in_any_thread(site):
    site.agent.push("it's", {"a.txt": "20"})
    prepared, now, benchmark = Prepared(routes), timezone.now(), Route.objects.first().benchmark_id

    def facts(rows):
        return [(each.id, each.pushed_at, each.conflicts, each.head.asked, each.head.sha, each.ran) for each in rows]

    def compare():
        for branch, count in {"main": 1, "it's": 1, "%s": 0}.items():
            for before, ran in {now: True, now - timedelta(days=1): False}.items():
                found = prepared(branch, before, benchmark)
                assert facts(found) == facts(routes(branch, before, benchmark))
                assert [each.ran for each in found] == [ran] * count
        connection.close()

    compare()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(compare).result()


def test_a_prepared_query_reads_anew_and_says_when_there_is_no_row(db):
    @Prepared
    def names(number: int):
        return Account.objects.filter(id=number).values_list("name", flat=True)

    assert names.first(7) is None
    with pytest.raises(Account.DoesNotExist):
        names.get(7)
    Account.objects.create(id=7, name="seven")
    assert (names(7), names.get(7), names(None)) == (["seven"], "seven", [])


def test_a_prepared_query_takes_lists_of_any_length(db):
    @Prepared
    def among(numbers: Collection[int], names: Collection[str]):
        return Account.objects.filter(id__in=numbers, name__in=names).order_by("id").values_list("id", flat=True)

    names = ["plain", 'é"\\,{}', "1"]
    Account.objects.bulk_create(Account(id=number, name=name) for number, name in enumerate(names, 1))
    assert (among(range(50_000), names), among({2, None}, names), among([], names)) == ([1, 2, 3], [2], [])
