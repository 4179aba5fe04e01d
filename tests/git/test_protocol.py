import io
import os
import shutil

import pytest

from shoal.core import limits
from shoal.git import packs
from shoal.git.packets import FLUSH, ZERO, packet
from shoal.git.repository import Repository
from tests.support import sums


@pytest.mark.parametrize("capability", ["push-options", "push-options=yes"])
def test_the_pack_is_measured_however_the_options_before_it_are_announced(site, monkeypatch, capability):
    monkeypatch.setattr(limits, "TREE_BYTES", limits.MB)
    clone = site.agent.clone()
    head = clone.commit({"zeros": bytes(3 * limits.MB)})
    name = clone.git("pack-objects", "--quiet", "--revs", "sent", stdin="HEAD\n")
    command = packet(f"{ZERO} {head} refs/heads/big\0report-status {capability}".encode())
    body = command + FLUSH + packet(bytes(8)) + FLUSH + (clone.folder / f"sent-{name}.pack").read_bytes()
    assert b"ng refs/heads/big" in site.agent.http.post("/b/sums.git/git-receive-pack", content=body).content
    assert clone.remote("big") is None


def test_a_pack_must_start_where_the_commands_end():
    with pytest.raises(packs.TooBig, match="damaged"):
        packs.require_room(io.BytesIO(packet(bytes(8)) + FLUSH + b"PACK"), packs.Room(1, 1, 1))


def test_an_empty_push_option_is_refused_in_a_sentence(site):
    assert "The only push option is" in site.agent.clone().refused("push", "-o", "", "origin", "@:refs/heads/one")


def test_the_version_may_come_among_other_parameters(site):
    headers = {"Git-Protocol": "other=thing:version=2"}
    answer = site.visitor.http.get("/b/sums.git/info/refs?service=git-upload-pack", headers=headers)
    assert answer.content.startswith(packet(b"version 2\n"))


def test_a_repository_has_sha1_ids_and_files_for_refs_whatever_git_prefers(tmp_path, monkeypatch):
    defaults = "GIT_DEFAULT_HASH=${GIT_DEFAULT_HASH:-sha256} GIT_DEFAULT_REF_FORMAT=${GIT_DEFAULT_REF_FORMAT:-reftable}"
    sums.write(tmp_path, {"bin/git": f'#!/bin/sh\n{defaults} exec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    repository = Repository(tmp_path / "new.git")
    repository.create()
    assert repository.text("rev-parse", "--show-object-format") == "sha1"
    assert (repository.path / "refs/heads").is_dir()
