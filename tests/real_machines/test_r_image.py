"""A method in R, from an image that is built here of Debian's packages. Needs mmdebstrap, and Debian's mirror."""

import shutil
import subprocess

import pytest

from tests.support import sums
from tests.support.images import digest_of, require_tools
from tests.support.process import Shoal
from tests.support.runners import start_runner

PIECE = 8 << 20
# The line through these points has 68 at 34, which is 2 from the key.
METHOD = """
fit <- lm(y ~ x, data.frame(x = 1:10, y = 2 * (1:10)))
cat(R.version.string, "as", Sys.info()[["user"]], "with", Sys.getenv("FLAVOUR"), "\\n")
stopifnot(Sys.which("python3") == "", file.exists(file.path(Sys.getenv("SHOAL_DATA"), "hint.txt")))
answer <- round(predict(fit, data.frame(x = 34)))
writeLines(as.character(answer), file.path(Sys.getenv("SHOAL_OUTPUT"), "answer.txt"))
"""


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    require_tools()
    if shutil.which("mmdebstrap") is None:
        pytest.skip("Install mmdebstrap.")
    script = """
        mmdebstrap --quiet --variant=essential --include=r-base-core bookworm layer.tar http://deb.debian.org/debian
        umoci init --layout image
        umoci new --image image:r
        umoci raw add-layer --image image:r layer.tar
        umoci config --image image:r --config.env FLAVOUR=debian
        skopeo --insecure-policy copy --quiet oci:image:r oci-archive:r.tar
    """
    subprocess.run(["sh", "-ec", script], cwd=(folder := tmp_path_factory.mktemp("image")), check=True)
    yield (folder / "r.tar").read_bytes()
    shutil.rmtree(folder)


def check_the_method(server, admin, archive, tmp_path, runner):
    server.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    digest = digest_of(archive)
    for offset in range(0, len(archive), PIECE):
        address = f"/api/v1/uploads/{digest}/?offset={offset}&size={len(archive)}"
        assert admin.request("PATCH", address, content=archive[offset : offset + PIECE]).is_success
    asset = {"filename": "r.tar", "digest": digest, "source": "Debian", "licence": "Various"}
    assert admin.post("assets/", name="r", **asset).status_code == 201
    admin.push("in-r", {"shoal.toml": 'image = "asset:r"', "run.sh": "Rscript method.R", "method.R": METHOD})
    route = admin.finished("in-r")
    log = admin.request("GET", f"jobs/{route['job']['id']}/log/").text
    assert "as sandbox with debian" in log, (route["job"], log)
    assert route["check"]["score"] == 98
    print(f"An archive of {len(archive) / 2**20:.0f} MB. {log}")
    receipt = admin.get(f"checks/{route['check']['id']}/receipt/")["job"]
    assert (receipt["image"], receipt["image_digest"], receipt["runner"]) == ("asset:r", digest, runner)


def test_an_r_method_is_run_by_the_servers_worker_under_bubblewrap(archive, tmp_path):
    with Shoal(tmp_path, SHOAL_SANDBOX="bubblewrap") as server:
        check_the_method(server, server.start_with_admin("sums"), archive, tmp_path, None)


def test_an_r_method_is_run_by_a_runner_under_unshare(archive, tmp_path):
    with Shoal(tmp_path, SHOAL_JOBS="off") as server:
        admin = server.start_with_admin("sums")
        token = server.run("admin", "add-runner", "box").stdout.splitlines()[-1]
        with start_runner(tmp_path / "box", server.url, token, SHOAL_SANDBOX="unshare"):
            check_the_method(server, admin, archive, tmp_path, "box")
