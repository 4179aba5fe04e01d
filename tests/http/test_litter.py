import gc
import weakref

from shoal.core import garbage_collection


class Cycle:
    def __init__(self):
        self.itself = self


def test_what_large_requests_leave_behind_is_soon_cleared(site, monkeypatch):
    monkeypatch.setattr(garbage_collection, "HEAVY_BYTES", 50_000)
    cycle = Cycle()
    gc.collect()  # It is now too old for the collections that Python makes often.
    left = weakref.ref(cycle)
    del cycle
    site.owner.post("issues/", title="Long", body="x" * 60_000)
    site.visitor.get()
    assert left() is None
