from dataclasses import replace

import pytest

from shoal.core import limits
from shoal.runner.errors import BadImage, ImageUnavailable
from shoal.runner.images.names import InAsset, InData, InFile, parse
from shoal.runner.images.registry import Registry
from tests.support.images import Built, member, require_tools, serving, tar

DIGEST = "sha256:" + "a" * 64
LAYER = tar(member("a"))


@pytest.fixture
def served():
    require_tools()
    with serving() as registry:
        yield registry


def pull(served, tag, archive, architecture="amd64"):
    reference, registry = parse(f"{served.host}/lab/tiny:{tag}"), Registry(anonymous=True)
    registry.pull(pinned := replace(reference, digest=registry.pin(reference)), architecture, archive)
    return pinned.digest


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("r-base", "docker.io/library/r-base:latest"),
        ("docker://rocker/r-ver:4.4.1", "docker.io/rocker/r-ver:4.4.1"),
        (f"ghcr.io/a/b:1@{DIGEST}", f"ghcr.io/a/b@{DIGEST}"),
        ("registry:5000/a", "registry:5000/a:latest"),
    ],
)
def test_a_reference_is_spelt_in_full(written, meant):
    assert str(parse(written)) == meant


def test_archives_are_named_as_assets_as_data_or_by_path():
    found = [parse(each) for each in ("asset:r-4.4", "data:a/r.tar", "./r.tar")]
    assert found == [InAsset("r-4.4"), InData("a/r.tar"), InFile("./r.tar")]


@pytest.mark.parametrize(
    "written", ["", "--help", "oci:/etc", "asset:A", "a.io/../b", "https://a.io/b", "a\n", "data:../a"]
)
def test_anything_else_is_refused(written):
    with pytest.raises(BadImage, match="names no image"):
        parse(written)


@pytest.mark.parametrize("written", ["ghcr.io.example/a", "ghcr.io:444/a", "rocker-too/r", "r-base", "a.io/ghcr.io/b"])
def test_only_what_lies_within_an_allowed_registry_is_allowed(written):
    allowed = ["ghcr.io", "docker.io/rocker/"]
    for each in ("ghcr.io/a/b", "rocker/r-ver"):
        parse(each).require_allowed(allowed)
    with pytest.raises(BadImage, match="takes images only from"):
        parse(written).require_allowed(allowed)


def test_a_list_is_pinned_whole_and_one_architecture_is_fetched(served, tmp_path):
    intel, arm = Built(LAYER, machine="amd64"), Built(LAYER, machine="arm64")
    digest = served.put("1", intel, arm)
    assert pull(served, "1", tmp_path / "archive", "arm64") == digest
    assert [each.config in (tmp_path / "archive").read_bytes() for each in (intel, arm)] == [False, True]
    with pytest.raises(BadImage, match="has no build for linux/s390x"):
        pull(served, "1", tmp_path / "other", "s390x")


def test_a_missing_tag_is_the_routes_fault_and_a_registry_that_is_down_is_not(served, tmp_path):
    with pytest.raises(BadImage, match="is not in its registry"):
        pull(served, "denied", tmp_path / "archive")
    served.down = True
    with pytest.raises(ImageUnavailable, match="could not be fetched"):
        pull(served, "denied", tmp_path / "archive")


def test_layers_elsewhere_and_too_many_bytes_are_refused_unfetched(served, tmp_path, monkeypatch):
    served.put("foreign", Built(LAYER, of_each_layer={"urls": [f"http://{served.host}/blobs/elsewhere"]}))
    served.put("large", Built(LAYER, of_each_layer={"size": limits.IMAGE_BYTES}))
    for tag, sentence in {"foreign": "keeps layers outside its registry", "large": "larger than the limit"}.items():
        with pytest.raises(BadImage, match=sentence):
            pull(served, tag, tmp_path / "archive")
    assert not [path for path in served.asked if "/blobs/" in path]
