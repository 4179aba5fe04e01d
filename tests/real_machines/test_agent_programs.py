"""The real programs, confined, against a scripted model server. docs/develop/README.md says how to install them."""

import json
import shutil
import signal

import pytest

from shoal.agents.presets import PRESETS
from tests.agents.conftest import Launcher
from tests.real_machines.model_server import INPUT, KEY, OUTPUT, model_server
from tests.support.users import until

MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "gpt-6.3-astra",
    "gemini": "gemini-2.5-pro",
    "opencode": "anthropic/claude-sonnet-4-5",
}
# Claude Code and OpenCode know that model's prices: $3 for a million tokens in, $0.30 if cached, and $15 out.
LISTED_USD = (600 * 3 + 400 * 0.3 + 50 * 15) / 1e6
SUBMITS = (
    "git switch -qc sixty && echo 60 >b.txt && shoal submit -m 'Add sixty' && shoal note add --worked 'Sixty fits'"
)


@pytest.fixture(params=MODELS)
def name(request):
    if not shutil.which(request.param):
        pytest.skip(f"Install it: {PRESETS[request.param].install}")
    return request.param


@pytest.fixture
def model():
    with model_server() as server:
        yield server


@pytest.fixture
def launcher(site, tmp_path, needs_sandbox):
    """It has a home of its own, and none of this process's variables but the PATH."""
    return Launcher(site, tmp_path)


@pytest.fixture
def start(name, model, launcher):
    variables = dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY) | {
        "ANTHROPIC_BASE_URL": model.url + "/v1" * (name == "opencode"),
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "GOOGLE_GEMINI_BASE_URL": model.url,
    }
    proxies = {"http_proxy": model.url, "https_proxy": model.url, "no_proxy": "127.0.0.1,localhost"}
    options = ["--preset", name, "--model", MODELS[name], "--round-time", "80s"]
    options += [f"--env={each}={value}" for key, value in proxies.items() for each in (key, key.upper())]
    started = []

    def start(*more):
        started.append(launcher.start(*options, *more, **variables))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_round_pushes_a_route_and_a_note_and_its_cost_reaches_the_cap(name, site, model, launcher, start):
    (private := launcher.home / "private.txt").write_text("The owner's own words")
    model.commands = [f"cat {private}; env", SUBMITS]
    has_prices = PRESETS[name].reports == "cost"
    done = launcher.finish(start("--max-cost", 0.001, *(() if has_prices else ("--price", "1,10"))))

    [round] = site.visitor.get("rounds/")["results"]
    assert (done["stopped"], round["ending"]) == ("cost", "finished"), launcher.output()
    assert round["routes"] == [site.visitor.route("sixty")["number"]]
    assert [each["body"] for each in site.visitor.get("notes/")["results"]] == ["Sixty fits"]
    assert (len(model.answered), round["input_tokens"], round["output_tokens"]) == (3, 3 * INPUT, 3 * OUTPUT)
    assert round["cost_usd"] == pytest.approx(3 * (LISTED_USD if has_prices else (INPUT + 10 * OUTPUT) / 1e6))
    assert round["model"] == MODELS[name]

    heard = json.dumps(model.answered)
    assert "Round 1 of bee-1" in heard
    assert "SHOAL_AGENT=bee-1" in heard
    assert private.read_text() not in heard
    assert site.owner.token not in heard
    assert KEY not in launcher.output()
    # Their reports may leave subagents out.
    if tool := {"codex": "spawn_agent", "opencode": '"name": "task"'}.get(name):
        assert tool not in heard


def test_an_interrupted_round_counts_what_its_program_has_said(name, model, launcher, start):
    model.commands = ["true", "touch ~/ready; sleep 100"]
    process = start("--rounds", 1)
    until((launcher.folder / "bee-1/home/ready").exists)
    process.send_signal(signal.SIGINT)

    [round] = launcher.finish(process, 130)["rounds"]
    answers = {"claude": 2, "opencode": 1}.get(name)
    assert round["ending"] == "stopped"
    assert round["usage"]["input_tokens"] == (answers and answers * INPUT)
    assert round["usage"]["cost_usd"] == (answers and pytest.approx(answers * LISTED_USD))
