"""The presets' readers, on lines of the shapes that the programs print."""

import json
import subprocess
from pathlib import Path

import pytest

from shoal.agents.presets import PRESETS
from shoal.agents.usage import Usage


def claude_answer(id):
    used = {"input_tokens": 6, "cache_read_input_tokens": 3, "cache_creation_input_tokens": 1, "output_tokens": 1}
    return {"type": "assistant", "message": {"id": id, "model": "big", "usage": used}}


def claude_result(**models):
    used = {"inputTokens": 12, "cacheReadInputTokens": 6, "cacheCreationInputTokens": 2, "outputTokens": 8}
    return {
        "type": "result",
        "total_cost_usd": sum(each["costUSD"] for each in models.values()),
        "modelUsage": {name: used | each for name, each in models.items()},
    }


def codex_turn(input=20, output=8):
    return {"type": "turn.completed", "usage": {"input_tokens": input, "output_tokens": output}}


def gemini_result(status="success", **stats):
    usual = {"total_tokens": 28, "input_tokens": 20, "output_tokens": 5, "models": {"big": {}, "small": {}}}
    return {"type": "result", "status": status, "stats": usual | stats}


def opencode_step(cost=0.25, **tokens):
    usual = {"input": 6, "output": 3, "reasoning": 1, "cache": {"read": 3, "write": 1}}
    return {"type": "step_finish", "part": {"tokens": usual | tokens, "cost": cost}}


ROUNDS = {
    "claude": [claude_answer("a"), claude_answer("b"), claude_result(big={"costUSD": 0.5})],
    "codex": [{"type": "turn.started"}, codex_turn()],
    "gemini": [{"type": "init", "model": "auto"}, gemini_result()],
    "opencode": [opencode_step(), {"type": "step_start"}, opencode_step()],
}
each_program = pytest.mark.parametrize("name", ROUNDS)


def printed(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def read(name, *events):
    return PRESETS[name].usage_in(printed(events).splitlines(keepends=True))


@each_program
def test_a_whole_round_is_read_among_other_lines(name):
    noise = ["A warning\n", "{broken\n", "{}\n", '{"a":' * 100_000, 'SHOAL_USAGE {"cost_usd": 9}\n']
    usage = PRESETS[name].usage_in([*noise, *printed(ROUNDS[name]).splitlines(), *noise])

    assert (usage.input_tokens, usage.output_tokens) == (20, 8)
    assert usage.cost_usd == {"cost": 0.5, "tokens": None}[PRESETS[name].reports]
    assert usage.model == {"claude": "big", "gemini": "big, small"}.get(name, "")


@each_program
def test_output_that_ends_anywhere_never_costs_zero_or_too_much(name):
    text = printed(ROUNDS[name])
    for end in range(len(text)):
        usage = PRESETS[name].read_usage(text[:end].splitlines())
        assert usage.cost_usd in (None, 0.25, 0.5)
        assert usage.input_tokens in (None, 10, 20)


@each_program
def test_a_report_that_a_tool_printed_is_not_the_programs(name):
    assert read(name, {"type": "tool_result", "output": "\n" + printed(ROUNDS[name])}) == Usage()


@pytest.mark.parametrize("bad", [-100, 10**400, float("nan"), "many", [1], {"a": 1}])
def test_a_figure_that_makes_no_sense_is_unknown(bad):
    assert read("claude", claude_result(big={"costUSD": 1, "inputTokens": bad, "cacheReadInputTokens": 1.0})) == Usage()
    assert read("codex", codex_turn(input=bad)) == Usage()
    assert read("gemini", gemini_result(input_tokens=bad)) == Usage()
    assert read("opencode", opencode_step(), opencode_step(cost=bad)) == Usage()


def test_claudes_last_totals_count_with_all_their_models():
    results = claude_result(big={"costUSD": 1}), claude_result(big={"costUSD": 2}, small={"costUSD": 1})
    expected = Usage(model="big, small", input_tokens=40, output_tokens=16, cost_usd=3)
    assert read("claude", *results) == read("claude", *results, claude_result()) == expected


def test_a_claude_that_was_killed_or_crashed_counts_the_input_of_each_answer_once():
    answers = [claude_answer(id) for id in "aab"]
    assert read("claude", *answers) == read("claude", *answers, claude_result()) == Usage(model="big", input_tokens=20)


def test_a_round_that_says_it_never_reached_its_model_used_nothing():
    assert read("claude", claude_result()).cost_usd == 0
    assert read("gemini", gemini_result("error", total_tokens=0, input_tokens=0)).priced((1, 1)).cost_usd == 0


def test_the_cost_of_a_model_without_prices_is_unknown_until_the_user_gives_them():
    guessed = read("claude", claude_result(local={"costUSD": 1, "costBasis": "unknown"}))
    for usage in (guessed, read("opencode", opencode_step(cost=0), opencode_step(cost=0))):
        assert usage.cost_usd is None
        assert usage.priced((1e6, 2e6)).cost_usd == 36


def test_zeros_from_a_service_that_gives_no_figures_are_unknown():
    nothing = opencode_step(cost=0, input=0, output=0, reasoning=0, cache={"read": 0, "write": 0})
    assert read("codex", codex_turn(0, 0)) == Usage()
    assert read("gemini", gemini_result(total_tokens=0, input_tokens=0)) == Usage()
    assert read("opencode", nothing) == Usage()


def test_an_interrupted_round_counts_what_was_printed():
    assert read("opencode", *ROUNDS["opencode"][:2]) == Usage(input_tokens=10, output_tokens=4, cost_usd=0.25)
    assert read("gemini", ROUNDS["gemini"][0]) == Usage(model="auto")


@each_program
@pytest.mark.parametrize("model", ["", "a model; $HOME"])
def test_the_program_gets_the_prompt_and_the_model_as_they_are(name, model, tmp_path):
    (program := tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"; cat\n')
    program.chmod(0o755)
    (prompt := tmp_path / "a prompt").write_text("Try one idea.")
    variables = {"PATH": f"{tmp_path}:/usr/bin:/bin", "SHOAL_PROMPT": str(prompt), "SHOAL_MODEL": model}
    said = subprocess.check_output(["sh", "-c", PRESETS[name].command], env=variables, text=True)

    assert said.endswith("\nTry one idea.")
    assert f"\n--model\n{model}\n" in said if model else "--model" not in said


@each_program
def test_the_manual_has_its_package_and_its_variables(name):
    page = (Path(__file__).parents[2] / "docs/participate/agent-programs.md").read_text()
    variables = ", ".join(f"`{each}`" for each in PRESETS[name].variables)
    assert f"| `{name}` | `{PRESETS[name].install.split()[-1]}` | {variables} |" in page


def test_a_models_name_is_made_printable():
    assert read("gemini", {"type": "init", "model": "a\x1b\nb\ud800"}).model == "a b?"


def test_a_models_name_that_the_server_would_refuse_does_not_lose_the_round(site, launcher):
    launcher.run("--command", r"""printf '%s\n' 'SHOAL_USAGE {"model": "a\u0000b", "cost_usd": 1}'""", "--rounds", 2)

    assert [(each["model"], each["cost_usd"]) for each in site.visitor.get("rounds/")["results"]] == [("a b", 1)] * 2
