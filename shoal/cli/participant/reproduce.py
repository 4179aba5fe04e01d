"""`shoal reproduce`: does a check's commit give the same again?"""

import time
from typing import Annotated

import typer

from shoal.cli.failures import status_of_failed
from shoal.cli.options import Json, Where
from shoal.cli.terminal import figure, note, report
from shoal.client.shapes import Agreement
from shoal.client.submitting import Watch
from shoal.client.workplace import workplace


def reproduce(
    check: Annotated[int, typer.Argument(metavar="CHECK", min=1, help="The check's number.")],
    benchmark: Where = None,
    as_json: Json = False,
) -> None:
    """Run a check's commit again on the server. Exits 0 if its outputs (or score) are the same, and 1 if not."""
    with workplace(benchmark) as here:
        job = here.benchmark.reproduce(check)["job"]
        note(f"Waiting for job {job['id']}: {job['url']}")
        Watch(here.benchmark, here.route(0), note).until_ended(job)
        while not (found := here.benchmark.reproduction(check, job["id"]))["done"]:
            time.sleep(0.3)
    report(found, as_json, "\n".join(_sentences(found)))
    if found["same_outputs"] is None:
        raise typer.Exit(status_of_failed(found["job"]))
    raise typer.Exit(0 if (found["same_outputs"] if found["same_score"] is None else found["same_score"]) else 1)


def _sentences(found: Agreement) -> list[str]:
    if found["same_outputs"] is None:
        return [f"The rerun {found['job']['state']}. {found['job']['message']}"]
    same = f"The outputs are those of check {found['check']}, byte for byte."
    sentences = [same if found["same_outputs"] else f"These outputs differ: {', '.join(found['different_outputs'])}."]
    if found["same_score"] is not None:
        again = f"{found['verdict']}, with a score of {figure(found['score'])}"
        sentences.append(f"The result is {'the same' if found['same_score'] else 'different'}: {again}.")
    if found["different_versions"]:
        sentences.append(f"Only one of the two runs had: {', '.join(found['different_versions'])}.")
    return sentences
