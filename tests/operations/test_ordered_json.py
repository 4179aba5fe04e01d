from shoal.apps.benchmarks.models import Benchmark


def test_either_database_keeps_the_order_of_keys_and_can_look_inside(db):
    document = {"overall": 1e20, "mae": [{"met": True}], "de": "a\0b \\u0000 \ud800 é"}
    Benchmark.objects.create(slug="ordered", document=document)
    found = Benchmark.objects.distinct().get(document__mae__0__met=True, calibration__isnull=True)
    assert list(found.document.items()) == list((document | {"de": "a?b \\u0000 ? é"}).items())
    assert isinstance(found.document["overall"], float)
    assert Benchmark.objects.values_list("document__mae", flat=True).get() == [{"met": True}]
