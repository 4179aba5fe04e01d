import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from shoal.core.paths import BUNDLE
from shoal.runner.errors import BadRequirements
from shoal.runner.packages import promised
from shoal.runner.packages.requirements import requirements_in
from tests.reference import reference
from tests.support import sums
from tests.support.users import until

RUN = "python -c 'import guess; print(guess.NUMBER)' > $SHOAL_OUTPUT/answer.txt"


def add_wheel(index, name, version, source, needs=()):
    folder = index / name
    folder.mkdir(parents=True, exist_ok=True)
    about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {n}\n" for n in needs
    )
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", about)
        wheel.writestr(
            f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")
    list_files(folder)


def list_files(folder):
    names = [path.name for path in folder.iterdir() if path.suffix != ".html"]
    (folder / "index.html").write_text("".join(f'<a href="{name}">{name}</a>' for name in names))


@pytest.fixture
def index(tmp_path, settings, monkeypatch):
    # The whole trial takes seconds, and the tests of the real index have it.
    monkeypatch.setattr(promised, "USES", {"numpy": promised.USES["numpy"]})
    index = tmp_path / "index"
    add_wheel(index, "half", "1.0", "HALF = 30")
    add_wheel(index, "guess", "1.0", "from half import HALF\nNUMBER = 2 * HALF", ["half"])
    add_wheel(index, "guess", "2.0", "NUMBER = 70")
    settings.PACKAGE_INDEX = index.as_uri()
    return index


def job_of(site, branch):
    return site.visitor.get(f"jobs/{site.visitor.route(branch)['job']['id']}/")


def test_each_route_gets_its_own_packages_and_a_second_use_needs_no_index(site, index):
    site.checked("old", {"requirements.txt": "guess<2", "run.sh": RUN})
    site.checked("new", {"requirements.txt": "guess", "run.sh": RUN})
    site.checked("without", {"run.sh": RUN})
    index.rename(index.with_name("gone"))
    site.checked("again", {"requirements.txt": "# The same\nGuess <2\n", "run.sh": RUN})

    assert [site.visitor.route(branch)["check"]["score"] for branch in ("old", "new", "again")] == [90, 100, 90]
    assert job_of(site, "old")["packages"] == ["guess==1.0", "half==1.0"]
    assert job_of(site, "without")["state"] == "failed"


def test_a_job_cannot_change_the_packages_that_others_will_get(site, index, needs_sandbox):
    site.checked("vandal", {"requirements.txt": "guess", "run.sh": f"echo NUMBER = 0 > $PYTHONPATH/guess.py; {RUN}"})
    assert site.visitor.route("vandal")["check"]["score"] == 100


def test_what_cannot_be_had_as_a_wheel_is_the_routes_fault_and_is_not_built(site, index, monkeypatch):
    (index / "source").mkdir()
    with zipfile.ZipFile(index / "source/source-1.0.zip", "w") as source:
        source.writestr("source-1.0/setup.py", f"open({str(index / 'ran')!r}, 'w')")
    list_files(index / "source")
    add_wheel(index, "numpy", "0.1", "")
    monkeypatch.setitem(promised.USES, "scipy", "")
    for asked, words in (("source", "no usable wheels"), ("guess==3", "guess==3"), ("numpy==0.1", "numpy>=")):
        site.checked(asked, {"requirements.txt": asked})
        job = job_of(site, asked)
        assert (job["fault"], words in job["message"], str(index) in job["message"]) == ("route", True, False), job
    assert not (index / "ran").exists()


def test_a_package_that_declares_nothing_and_breaks_a_promised_library_is_refused(site, index):
    add_wheel(index, "numpy", "99.0", "raise ImportError('Built for another machine')")
    site.checked("try", {"requirements.txt": "numpy==99.0"})
    job = job_of(site, "try")
    assert job["fault"] == "route"
    assert "brings numpy==99.0, with which numpy does not work" in job["message"]
    assert "Built for another machine. Leave out the pins that replace numpy==2." in job["message"]


@pytest.mark.long
def test_a_real_wheel_that_was_built_for_numpy_1_is_refused(site):
    reference("benchmarks")  # The tests on real data are those that may reach the index.
    site.checked("try", {"requirements.txt": "scikit-learn==1.3.0"})
    assert "with which scikit-learn does not work" in job_of(site, "try")["message"]


@pytest.fixture
def broken_index():
    class Unauthorised(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Unauthorised) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/simple"
        server.shutdown()


def test_an_index_that_fails_is_the_servers_fault(site, settings, broken_index):
    settings.PACKAGE_INDEX = broken_index.replace("://", "://operator:secret@")
    settings.LEASE_SECONDS = 0.6  # The pauses between tries are fractions of it.
    site.agent.push("try", {"requirements.txt": "guess"})
    until(lambda: site.work() or job_of(site, "try")["fault"])
    job = job_of(site, "try")
    assert (job["fault"], "secret" in job["message"]) == ("server", False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_requirements_are_read_as_people_save_them(tmp_path, encoding):
    text = (
        "# Größe\r\n\r\n  Scikit_Learn >= 1.5  # why\r\ntorch[opt]\\\r\n==2.1 ; python_version>'3'\r\nx;os_name=='nt'"
    )
    sums.write(tmp_path, {"requirements.txt": text.encode(encoding)})
    assert requirements_in(tmp_path) == ["scikit-learn>=1.5", "torch[opt]==2.1"]


@pytest.mark.parametrize(
    "line",
    [
        "-r other.txt",
        "--index-url=https://example.org",
        "-e .",
        "./x",
        "x @ file:///x",
        "x-1-py3-none-any.whl",
        "x.tar.gz",
        "x==1 --hash=sha256:0",
        "x=1",
        "x; os_name ~= 'posix'",
        pytest.param("x==" + "1" * 5000, id="a long version"),
        pytest.param("x;" + "(" * 480 + "os_name=='a'" + ")" * 480, id="a deep condition"),
    ],
)
def test_a_line_that_is_more_than_a_package_is_named(tmp_path, line):
    with pytest.raises(BadRequirements, match=r"Line 2 of requirements\.txt"):
        requirements_in(sums.write(tmp_path, {"requirements.txt": f"numpy\n{line}\n"}))


def test_requirements_are_not_read_through_a_link(tmp_path):
    (tmp_path / "requirements.txt").symlink_to(sums.write(tmp_path, {"key": "numpy"}) / "key")
    with pytest.raises(BadRequirements, match="regular file"):
        requirements_in(tmp_path)


@pytest.mark.long
def test_lightgbm_from_the_real_index_predicts_real_responses(empty_site):
    empty_site.publish(reference("benchmarks/op3-pbmc"))
    method = (BUNDLE / "benchmarks/perturbation-practice/examples/gradient_boosting.py").read_text()
    empty_site.checked("boosted", {"requirements.txt": "lightgbm>=4,<5\n", "run.py": method})
    route = empty_site.visitor.route("boosted")
    assert route["check"], route["job"]
    assert route["check"]["verdict"] == "passed"
    assert any(pin.startswith("lightgbm==4.") for pin in job_of(empty_site, "boosted")["packages"])
