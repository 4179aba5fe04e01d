import subprocess
import sys

from tests.verifiers.tiny import script_benchmark
from verifiers.benchmark.spec import load
from verifiers.process.protocol import Reply, Request


def run(*arguments, stdin=""):
    """The finished process, and the packages that it imported."""
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True, timeout=120)
    return done, {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def ask(benchmark, action, **fields):
    spec, result = load(benchmark.folder), benchmark.root / "reply.json"
    places = {"folder": benchmark.folder, "outputs": benchmark.outputs, "scratch": benchmark.scratch}
    request = Request(action=action, spec=spec, result=result, **places, **fields)
    _, imported = run("-m", "verifiers.process.answering", spec.verifier.kind, stdin=request.model_dump_json() + "\n")
    return Reply.model_validate_json(result.read_bytes()), imported


def test_a_rowwise_check_needs_neither_pandas_nor_anndata(tiny):
    tiny.check()
    controls = ask(tiny, "controls")[0].controls
    reply, imported = ask(tiny, "score", controls=controls)
    assert (controls, reply.scored) == (tiny.controls(), tiny.score())
    assert imported & {"numpy", "h5py", "anndata", "pandas", "scipy", "django", "shoal"} == {"numpy", "h5py", "scipy"}


def test_a_script_check_needs_no_numpy(tmp_path):
    reply, imported = ask(script_benchmark(tmp_path, """echo '{"passes": true}'"""), "score")
    assert reply.scored.check.verdict == "passed"
    assert not imported & {"numpy", "h5py"}


def test_a_fault_of_the_benchmark_comes_back_as_a_problem(tiny):
    tiny.key.unlink()
    assert ask(tiny, "controls")[0] == Reply(problem="evaluator/truth.h5ad is missing.")


def test_a_process_that_is_never_asked_exits_quietly():
    done = subprocess.run(
        [sys.executable, "-m", "verifiers.process.answering"], input=b"", capture_output=True, timeout=120
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_reading_a_benchmark_folder_imports_no_numpy():
    _, imported = run(
        "-c",
        "import verifiers.ranking, verifiers.process.protocol; "
        "from verifiers.benchmark import digests, folder, spec; from verifiers.results import check, criteria",
    )
    assert imported & {"pydantic", "numpy", "h5py"} == {"pydantic"}
