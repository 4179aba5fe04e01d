import gzip
import os
import stat
import tarfile

import pytest

from shoal.core import limits
from shoal.runner.errors import BadImage
from shoal.runner.images.unpacking import Unpacking, obstacle, root_in
from shoal.sandbox import choose
from tests.support.images import Built, as_image, busybox, link, member, require_tools, tar


@pytest.fixture
def unpack(tmp_path):
    require_tools()
    (work := tmp_path / "work").mkdir()

    def unpacked(archive):
        return root_in(Unpacking(as_image(archive, tmp_path), choose(), [], lambda: False, 8 * limits.MB).into(work))

    return unpacked


@pytest.mark.parametrize("archive", [Built.oci_archive, lambda built: gzip.compress(built.docker_archive(), 1)])
def test_layers_are_applied_in_order_and_the_variables_are_kept(unpack, archive):
    first = tar(member("opt/gone", b"1"), member("opt/changed", b"1"))
    second = tar(member("opt/.wh.gone"), member("opt/changed", b"2"))
    root = unpack(archive(Built(busybox(), first, second, env=["PATH=/bin", "A=b=c"])))
    assert {path.name: path.read_text() for path in (root.folder / "opt").iterdir()} == {"changed": "2"}
    assert root.variables == {"PATH": "/bin", "A": "b=c"}


def test_nothing_is_written_outside_and_only_plain_readable_files_are_kept(unpack, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (secret := outside / "secret").write_text("marker")
    secret.chmod(0o600)
    odd = tar(
        link("out", outside),
        member("out/planted", b"x"),
        member(f"../../../../../..{outside}/climbed", b"x"),
        link("etc/passwd", secret),
        link("odd/secret", secret),
        member("odd/setuid", b"x", mode=0o6711),
        member("odd/closed", b"x", mode=0, uid=12),
        member("odd/pipe", type=tarfile.FIFOTYPE),
        member("odd/device", type=tarfile.CHRTYPE, devmajor=1, devminor=3, mode=0o666),
    )
    root = unpack(Built(busybox(), odd).oci_archive())
    assert (list(outside.iterdir()), secret.read_text(), secret.stat().st_mode & 0o777) == ([secret], "marker", 0o600)
    found = {path.name: path.lstat() for path in (root.folder / "odd").iterdir()}
    assert {name: stat.filemode(status.st_mode) for name, status in found.items()} == {
        "secret": "lrwxrwxrwx",
        "setuid": "-rwxr-xr-x",
        "closed": "-rw-r--r--",
        "device": "-rw-r--r--",
    }
    assert {status.st_uid for status in found.values()} == {os.geteuid()}


def _with(*members):
    return lambda: Built(busybox(), tar(*members)).oci_archive()


@pytest.mark.parametrize(
    ("archive", "sentence"),
    [
        (lambda: b"gene,value\n" * 100, "is neither an OCI nor a Docker archive"),
        (lambda: tar(member("index.json", b"[")), "cannot be unpacked"),
        (lambda: Built(tar(member("hello"))).oci_archive(), "has no /bin/sh that works"),
        (lambda: Built(tar(member("a")), machine="s390x").oci_archive(), "is for .linux/s390x., and this machine is"),
        (lambda: Built(tar(member("a")), env=["A=\0"]).oci_archive(), "has a configuration that cannot be read"),
        (_with(link("etc", "/tmp")), "has an /etc that is not a folder"),
        (_with(member("a/" * 150 + "deep")), "has a path of more than 100 folders"),
        (_with(*(member(f"{number}") for number in range(201))), "more than 200 files and folders directly under"),
        (_with(member("zeros", bytes(20 * limits.MB))), "takes more than the limit"),
        (lambda: gzip.compress(bytes(20 * limits.MB), 1), "takes more than the limit"),
    ],
)
def test_a_bad_image_is_refused_with_the_cause(unpack, archive, sentence):
    with pytest.raises(BadImage, match=f"^The image asset:tiny .*{sentence}"):
        unpack(archive())


def test_a_machine_says_why_it_cannot_run_images(monkeypatch):
    sandbox = choose()
    monkeypatch.setenv("PATH", "")
    assert obstacle(sandbox) == "it lacks skopeo and umoci"
    assert obstacle(choose("none")) == "it runs jobs with no sandbox"
