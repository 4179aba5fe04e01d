"""A round, as its prompt asks: follow the direction, try one idea on the holdout, and submit it if it looks better."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from shoal.agents.scripted import method
from shoal.agents.scripted.checkout import CannotSearch, Files, begin_merge, git, lacks_main, shoal
from shoal.agents.scripted.searching import MEAN, Recipes, Search, fingerprint, models_of
from shoal.client import ShoalError
from shoal.client.briefing_text import gain_words
from verifiers.text import joined

_SIGNED = "Scripted search, no model"
_TRIES = 2


def play() -> None:
    given = json.loads(Path(os.environ["SHOAL_ROUND"], "round.json").read_text())
    try:
        _Round(given, Files.here()).play()
    except CannotSearch as why:
        _say(sentence := f"Scripted agents, which call no model, cannot search here: {why}.")
        if not shoal("note", "list", "--search", "scripted agents cannot search here"):
            shoal("note", "add", sentence, "--route", "0")


class _Round:
    def __init__(self, given: dict[str, Any], files: Files) -> None:
        self._given, self._files = given, files
        self._search = Search(Path("data"), files.task, given["branch"])

    def play(self) -> None:
        parents = [each["commit"] for each in self._given["parents"]]
        git("switch", "--quiet", "--no-track", "--force-create", self._given["branch"], next(iter(parents), "main"))
        self._take_in_main()
        start = self._recipes_at("HEAD")
        if self._given["direction"] == "combine":
            begin_merge(parents[1])
            candidates = self._search.combinations(start, self._recipes_at(parents[1]))
            subject = "Combine routes " + joined([str(each["route"]) for each in self._given["parents"]])
        else:
            titles = [each["title"] for each in self._given["briefing"]["free_issues"] if self._is_ours(each)]
            candidates = self._search.variations(start, " ".join(titles), afresh=self._given["direction"] == "change")
            subject = ""
        tried = self._noted() | {fingerprint(self._recipes_at(each)) for each in ("HEAD", "origin/main", *parents)}
        if not (chosen := next((each for each in candidates if fingerprint(each) not in tried), None)):
            git("reset", "--quiet", "--hard", "origin/main")
            _say("All that this round came up with has been tried.")
            return
        subject = subject or _subject(start, chosen)
        self._files.commit(chosen, f"{subject}\n\n{_details(start, chosen)}\n\n{_SIGNED}.")
        for _ in range(_TRIES):
            if not self._try(subject):
                break
        # Notes say what was tried, so no branch of leftovers is needed.
        git("checkout", "--quiet", "--detach", "origin/main")
        git("branch", "--quiet", "--delete", "--force", self._given["branch"])

    def _is_ours(self, issue: dict[str, Any]) -> bool:
        return bool(issue["number"] == self._given["issue"])

    def _recipes_at(self, commit: str) -> Recipes:
        found = self._files.recipes_at(commit)
        return {name: found.get(name, MEAN) for name in self._search.groups}

    def _noted(self) -> set[str]:
        notes = shoal("note", "list", "--search", _SIGNED, "--limit", "500")
        return {word for note in notes for word in re.findall(r"\br[0-9a-f]{8}\b", note["body"])}

    def _take_in_main(self) -> bool:
        """Return whether main had moved, and this branch still has something of its own."""
        if not lacks_main():
            return False
        mains = self._recipes_at("origin/main")
        merged = self._search.better_in_each_group(mains, self._recipes_at("HEAD"))
        if not git("rev-list", "--max-count=1", "origin/main..HEAD"):
            git("merge", "--quiet", "--ff-only", "origin/main")
            return False
        begin_merge("origin/main")
        self._files.commit(merged, f"Merge main, and keep the better recipe in each group\n\n{_SIGNED}.")
        _say("Main has moved, and is merged.")
        return merged != mains

    def _try(self, subject: str) -> bool:
        """Return whether to try again, as main has moved meanwhile."""
        ours, mains = self._recipes_at("HEAD"), self._recipes_at("origin/main")
        own, rival = self._search.score(ours), self._search.score(mains)
        whose = "main" if self._files.recipes_at("origin/main") else "each group's mean"
        note = f"{subject}. {_SIGNED}. Cross-validated: {own:.4f}, against {rival:.4f} for {whose}."
        _say(note := f"{note}\n\n{_details(mains, ours)}\n\nFingerprint: {fingerprint(ours)}")
        # Each agent has a part of its own, so that they do not all fit the same one.
        seed = zlib.crc32(os.environ.get("SHOAL_AGENT", "").encode()) % 1000
        try:
            result = shoal("run", "--holdout", "--seed", str(seed), "--against-main", "--note", note)
        except ShoalError as error:
            if error.code == "no_holdout":
                raise CannotSearch(error.detail.rstrip(".")) from error
            raise
        if result["state"] != "scored":
            raise ShoalError(f"The method gave no score on the holdout. {' '.join(result['problems'])}")
        gain = result["versus_main"]
        _say(f"On the holdout it is {gain_words(gain)}." if gain else "The holdout cannot compare it with main.")
        # A gain of one standard error, which is about a quarter of the interval.
        if own <= rival or (gain and gain["delta"] <= (gain["high"] - gain["low"]) / 4):
            _say("It is not submitted.")
            return False
        if lacks_main():
            return self._take_in_main()
        route = shoal("submit", "--wait")
        check = route["check"] or {"verdict": "no check", "score": None}
        _say(f"Submitted as route {route['number']}: {check['verdict']}, score {check['score']}.")
        return bool(route["conflicts"]) and self._take_in_main()


def _subject(before: Recipes, after: Recipes) -> str:
    def change(old: list[str], new: list[str]) -> str:
        gone, come = ([method.parse(each) for each in {*one} - {*other}] for one, other in ((old, new), (new, old)))
        if len(gone) == len(come) == 1 and gone[0]["model"] == come[0]["model"]:
            settings = [f"{name}={value}" for name, value in come[0].items() if gone[0][name] != value]
            if len(settings) <= 2:
                return f"{come[0]['model']} with {joined(settings)}"
        models = models_of(new)
        if models[1:]:
            return f"a blend of {joined(models)}"
        return f"a blend of {len(new)} {models[0]} models" if new[1:] else models[0]

    changes = [f"{change(before[name], new)} for {name}" for name, new in after.items() if new != before[name]]
    return "Use " + ("; ".join(changes) if len(changes) <= 2 else f"new recipes for {len(changes)} groups")


def _details(before: Recipes, after: Recipes) -> str:
    lines = [f"- {name}: {member}" for name, new in after.items() if new != before[name] for member in new]
    return "\n".join(lines[:12])


def _say(text: str) -> None:
    print(text, flush=True)
