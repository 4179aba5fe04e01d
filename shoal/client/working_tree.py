"""Running the files of a checkout, as they are now, on one's own machine."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from shoal.client import methods
from shoal.client.checkout import Checkout
from shoal.client.connection import ShoalError
from shoal.client.shapes import JobTable
from shoal.client.workplace import Workplace
from shoal.methods.layout import among
from shoal.runner.backends.base import OnLog
from shoal.runner.backends.local import Local
from shoal.runner.errors import GpusUnavailable, ImageUnavailable, InstallerFailed, Refused
from shoal.runner.folders import empty_folders, lay_out
from shoal.runner.images.image import Image
from shoal.runner.images.own_machine import OwnImages
from shoal.runner.outputs import gather
from shoal.runner.running import Run, run_tree
from shoal.sandbox import Broken, Killed, choose, machine, remove_tree
from shoal.sandbox.environment import THREAD_VARIABLES
from shoal.sandbox.trees import hand_over
from verifiers.benchmark.spec import Job
from verifiers.output_format import Layout
from verifiers.readers.outputs import stand_ins


def backend(root: Path, *, sandboxed: bool, on_install: Callable[[], None]) -> Local:
    """It stops no job: a run that is too large for the server may be meant for `shoal submit --outputs`."""
    chosen = Local.of_user(root)
    chosen = replace(chosen, environments=replace(chosen.environments, on_build=on_install), attended=True)
    if sandboxed and chosen.sandbox.isolates:
        return chosen
    variables = dict.fromkeys(THREAD_VARIABLES, str(machine.cores())) | os.environ
    # As on the server, `python` is Shoal's own, which has the libraries that jobs are promised.
    variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    variables.pop("SHOAL_TOKEN", None)
    return replace(chosen, sandbox=choose("none"), variables=variables)


def run(
    here: Workplace,
    layout: Layout,
    data: Path,
    output: Path,
    on: Local,
    *,
    method: str,
    fetch_assets: Callable[[Sequence[str]], dict[str, Path]],
    install: bool,
    on_log: OnLog,
    on_note: Callable[[str], None],
) -> Run:
    """Afterwards `output` has the job's outputs, wherever it left them."""
    checkout, isolated = here.checkout, on.sandbox.isolates
    checkout.ignore("__pycache__/")
    _remove_old_outputs(layout, output)
    job = _job(here.benchmark.details()["job"])

    def bring_image(name: str) -> Image | None:
        if not isolated:
            on_note(f"With no sandbox, the image {name} is left aside, and the job uses your own programs.")
            return None
        on_note(f"Getting the image {name}.")
        # `data` may be the part that a holdout leaves, which has only what the benchmark's kind reads.
        places = checkout.root / "data", on.environments, checkout.root
        return OwnImages(*places, lambda asset: next(iter(fetch_assets([asset]).values())), here.benchmark.pins).find(
            name
        )

    # Inside .git, no commit takes them in, and the data is near enough for hard links.
    with empty_folders(checkout.git_path(".")) as folders:
        if isolated:
            found = among(files := methods.files_of(checkout), job.run)
            _copy_tree(checkout, [name for name in files if found.shows(name, method)], folders.code)
            lay_out(_files_in(data), folders.data, link=True)
        else:
            folders = replace(folders, code=checkout.root, data=data, output=output)
        try:
            ran = run_tree(
                job,
                folders,
                on,
                method=method,
                by_content=layout.by_content,
                bring_assets=lambda names: lay_out(fetch_assets(names), folders.assets, link=True),
                bring_image=bring_image,
                install=install,
                on_log=on_log,
            )
        except Refused as error:
            raise ShoalError(str(error), code=error.code) from error
        except (ImageUnavailable, GpusUnavailable) as error:
            raise ShoalError(str(error), code="machine") from error
        except InstallerFailed as error:
            advice = "With --no-install, the run uses only Shoal's own packages."
            raise ShoalError(f"{error}\n{advice}", code="bad_requirements") from error
        except (Killed, Broken) as error:
            raise ShoalError(str(error), code="machine") from error
        finally:
            if isolated:
                _bring_back(folders.output, output)
        gather({name: folder for name, folder in ran.outputs.items() if folder == folders.app}, output)
    if isolated and (lent := on.gpus_for(ran.task)) < (asked := ran.task.resources.gpus):
        on_note(f"shoal.toml asks for gpus = {asked}. The job had {lent}, as nvidia-smi shows no more that it may use.")
    if len(ran.outputs) > len(layout.outputs):
        return replace(ran, problem=f"The job left one output in several formats: {', '.join(ran.outputs)}.")
    return ran


def _job(table: JobTable) -> Job:
    keys: dict[str, Any] = {**table, **{f"max_{key}": value for key, value in table["ceilings"].items()}}
    return Job.model_construct(**keys)


def _copy_tree(checkout: Checkout, listed: list[str], folder: Path) -> None:
    """A job that could write to the checkout could plant a hook in it."""
    paths = {name: checkout.root / name for name in listed}
    links = {name: path for name, path in paths.items() if path.is_symlink()}
    # A tracked folder may have become a link since, and what lies beyond that is no part of the tree.
    plain = {name: path for name, path in paths.items() if links.keys().isdisjoint(map(str, Path(name).parents))}
    lay_out({name: path for name, path in plain.items() if name not in links and path.is_file()}, folder)
    for name in links.keys() & plain.keys():
        (folder / name).parent.mkdir(mode=0o755, parents=True, exist_ok=True)
        (folder / name).symlink_to(links[name].readlink())


def _files_in(folder: Path) -> dict[str, Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder, followlinks=True) for name in names)
    return {str(path.relative_to(folder)): path for path in paths if path.is_file()}


def _remove_old_outputs(layout: Layout, output: Path) -> None:
    """What an earlier run left must not pass for this one's."""
    for name in [*layout.outputs, *(other for each in layout.by_content for other in stand_ins(each))]:
        if not (output / name).parent.resolve().is_relative_to(output.resolve()):
            raise ShoalError(f"The output {name!r} would lie outside {output}.", code="output")
        (output / name).unlink(missing_ok=True)


def _bring_back(left: Path, output: Path) -> None:
    """Regular files only. Outside the sandbox, a link could name any file of the user's, and a .git run any program."""
    if os.geteuid() == 0:
        hand_over(left, 0)
    left.chmod(0o700)
    for parent, folders, names in os.walk(left):
        folders[:] = [name for name in folders if name.lower() != ".git" and not Path(parent, name).is_symlink()]
        for name in folders:
            Path(parent, name).chmod(0o700)  # The job may have left it read-only.
        into = output / Path(parent).relative_to(left)
        if not into.is_dir():
            into.unlink(missing_ok=True)
            into.mkdir()
        for name in names:
            if stat.S_ISREG(Path(parent, name).lstat().st_mode) and name.lower() != ".git":
                remove_tree(into / name)
                shutil.move(Path(parent, name), into / name)
