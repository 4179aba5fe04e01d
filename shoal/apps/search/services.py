"""Whoever writes, corrects or erases a text tells the index, in the same transaction."""

from shoal.apps.search.models import Kind, Passage
from shoal.apps.search.words import indexed


def passage(benchmark: int, kind: Kind, path: str, *parts: str, author: int | None, **about: int | None) -> Passage:
    """`about` is the number of its `route` or its `issue`."""
    text = "\n\n".join(filter(None, parts)).replace("\0", " ")
    words = indexed(benchmark, kind, text)
    return Passage(benchmark_id=benchmark, kind=kind, path=path, author_id=author, text=text, words=words, **about)


def put(found: Passage) -> None:
    """In place of what its path had. One with no text is taken out."""
    if found.text:
        fields = ["text", "words", "author"]
        Passage.objects.bulk_create(
            [found], update_conflicts=True, unique_fields=["benchmark", "path"], update_fields=fields
        )
    else:
        Passage.objects.filter(benchmark=found.benchmark_id, path=found.path).delete()


def put_if_new(found: list[Passage]) -> None:
    Passage.objects.bulk_create([each for each in found if each.text], ignore_conflicts=True)
