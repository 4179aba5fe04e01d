import re
import sys

import pytest

from shoal.sandbox import Mount, Unavailable, choice, choose
from tests.support import sums


@pytest.fixture
def refuse(tmp_path, monkeypatch):
    """Put a program on PATH that fails as the real one does where namespaces are forbidden."""
    if sys.platform != "linux":
        pytest.skip("Back ends are tried on Linux only.")

    def refuse(program):
        (tmp_path / program).write_text(f"#!/bin/sh\necho '{program}: Operation not permitted' >&2\nexit 1\n")
        (tmp_path / program).chmod(0o755)
        choice._probe.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path))
    yield refuse
    choice._probe.cache_clear()


@pytest.mark.parametrize(
    ("isolated", "other"), [("bubblewrap", "unshare"), ("unshare", "bwrap")], indirect=["isolated"]
)
def test_auto_takes_the_back_end_that_works(isolated, refuse, other):
    refuse(other)
    assert choose().name == isolated.sandbox.name


def test_auto_gives_every_reason_and_never_falls_back_on_no_isolation(refuse):
    refuse("bwrap")
    refuse("unshare")
    with pytest.raises(Unavailable, match=r"(?s)bwrap: Operation not.*unshare: Operation not.*--trust-code"):
        choose()


def test_macos_is_told_to_use_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(Unavailable, match=r"macOS.*Linux virtual machine"):
        choose()
    assert not choose("none").isolates


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(Unavailable, match="auto, bubblewrap, unshare or none"):
        choose("docker")


def test_a_mount_makes_way_for_the_python_environment(isolated, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/project/.venv")
    places = [isolated.sandbox.locate(Mount(tmp_path, target)) for target in ("/project", "/project/data", "/data")]
    assert places == ["/sandbox/project", "/sandbox/project/data", "/data"]


@pytest.mark.parametrize("target", ["", "/", "data", "/data/", "/data/../etc"])
def test_a_mount_needs_a_plain_absolute_target(tmp_path, target):
    with pytest.raises(ValueError, match="plain absolute path"):
        Mount(tmp_path, target)


@pytest.mark.parametrize(("restricted", "profile"), [("1", "apparmor=shoal"), ("0", "apparmor=unconfined")])
def test_a_container_on_ubuntu_is_told_of_a_profile_that_allows_namespaces(tmp_path, monkeypatch, restricted, profile):
    sums.write(tmp_path, {".dockerenv": "", f"proc/sys/{choice.APPARMOR}": f"{restricted}\n"})
    monkeypatch.setattr(choice, "ROOT", tmp_path)
    remedy = choice._remedy()
    assert (re.findall(r"apparmor=\w+", remedy), "userns," in remedy) == ([profile], restricted == "1")
