"""What the script kind does with data."""

import codecs
import hashlib
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from verifiers.benchmark.spec import Spec
from verifiers.errors import InvalidOutputs, blaming
from verifiers.kinds.base import BaseKind
from verifiers.kinds.script.running import run
from verifiers.kinds.script.settings import Settings
from verifiers.output_format import Layout
from verifiers.readers.outputs import find_outputs
from verifiers.results import criteria, parts
from verifiers.results.check import Check, Controls, CriterionResult, Scored
from verifiers.results.evidence import Estimate, Part
from verifiers.text import quoted

_FLAGS = ("final_pass", "passes")
# Only at the start of a line: anywhere else, a brace belongs to a log message or to a larger object.
_OBJECT_START = re.compile(r'^\{(?=\s*["}])', re.MULTILINE)
_LAST_OBJECTS = 1000
_LARGEST_TEXT = 16 << 20


class Kind(BaseKind[Settings]):
    def score(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        return self._score(self.table, outputs, scratch)[0]

    def score_parts(self, outputs: Path, scratch: Path, controls: Controls) -> Scored:
        """The scorer runs once for each. Of the sealed run, only its figures and its own verdict are kept."""
        spec = self.spec
        shown, errors = self._score(self.table, outputs, scratch / "open")
        if shown.check.verdict in ("invalid", "error"):
            return shown
        evidence = _part(spec, shown.check, errors)
        try:
            sealed, errors = self._score(self.table.of_sealed_part(), outputs, scratch / "sealed")
        except OSError:
            return parts.unscored(shown, evidence, "error")
        if (check := sealed.check).verdict in ("invalid", "error"):
            return parts.unscored(shown, evidence, check.verdict)
        own = check.criteria[len(spec.criteria) :]
        figures = Check(verdict=criteria.verdict(own), score=check.score, quantities=check.quantities, criteria=own)
        found = _part(spec, check, errors)
        return parts.together(shown, Scored(check=figures, fingerprint=shown.fingerprint), (evidence, found))

    def _score(self, table: Settings, outputs: Path, scratch: Path) -> tuple[Scored, Any]:
        """Also the result's `standard_errors`, as it gave them."""
        spec, result = self.spec, None
        warnings: list[str] = []
        files = find_outputs(outputs, spec.job.outputs, spec.read_by_content)
        read = _fingerprint([outputs / name for name in files.values()])
        if table.columns:
            # Reading tables needs numpy, which a verifier with no declared columns can do without.
            from verifiers.kinds.script.columns import for_the_scorer

            outputs, warnings = for_the_scorer(table.columns, files, outputs, scratch / ".outputs")
        finished = run(table, self.folder, outputs, scratch)
        if finished.timed_out:
            check = Check.error(f"The scorer did not finish within its limit of {table.timeout_s} s.")
        elif (result := _find_result(table, finished.result)) is None:
            check = Check.error("The scorer ended without giving a JSON object as its result.")
        else:
            check = _check(spec, table, result)
        # Scorers often exit with a failure to say that the outputs failed.
        # After a pass, it means that a later test may never have run.
        if check.verdict == "passed" and finished.status:
            check = Check.error(
                "The scorer gave a pass, and then ended with a failure. Maintainers can see the details."
            )
        check = check.model_copy(update={"warnings": [*warnings, *check.warnings]})
        return Scored(check=check, private=finished.log, fingerprint=read), (result or {}).get("standard_errors")

    @classmethod
    def validate(cls, layout: Layout, folder: Path, files: Mapping[str, Path]) -> list[str]:
        from verifiers.kinds.script.columns import check_columns

        with blaming(InvalidOutputs):
            tables = [check_columns(files[name], files[name].name, each) for name, each in layout.columns.items()]
        return list(dict.fromkeys(warning for table in tables for warning in table.warnings))


def _part(spec: Spec, check: Check, errors: Any) -> Part:
    """It is not accepted if it lacks a figure that is asked about, or if the scorer's own verdict is no."""
    asked, given = [quantity for quantity, _ in parts.asked_about(spec)], errors if isinstance(errors, dict) else {}
    known = {name: error for name, error in given.items() if _is_finite(error) and error >= 0}
    estimates = {
        name: Estimate(value=check.quantities[name], error=known.get(name))
        for name in asked
        if name in check.quantities
    }
    is_own_pass = all(result.met for result in check.criteria[len(spec.criteria) :])
    return Part(estimates=estimates, accepted=is_own_pass and len(estimates) == len(asked))


def _fingerprint(paths: list[Path]) -> str:
    """Only the scorer knows what the files mean. But no text differs for its line ends or its closing blanks."""
    if any(path.stat().st_size > _LARGEST_TEXT for path in paths):
        return ""
    contents = [path.read_bytes() for path in paths]
    if any(b"\0" in content for content in contents):
        return ""
    texts = (each.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").rstrip() for each in contents)
    return f"sha256:{hashlib.sha256(bytes(1).join(texts)).hexdigest()}"


def _find_result(table: Settings, raw: bytes) -> dict[str, Any] | None:
    """The last object that has a verdict, else the last that has a quantity, else the last. Logs may be JSON too."""
    objects = _objects(raw.decode("utf-8-sig", errors="replace").replace("\r", "\n").strip())[::-1]
    # Beside a final_pass, a `passes` is that of some part, such as a checkpoint.
    flag = next((name for name in _FLAGS if any(name in each for each in objects)), None)
    verdicts = [each for each in objects if flag in each or each.get("problems")]
    measured = [each for each in objects if each.keys() & set(table.quantities)]
    return next(iter(verdicts or measured or objects), None)


def _objects(text: str) -> list[dict[str, Any]]:
    # Reading whole numbers as floats turns one that is too large into infinity, not into an exception.
    decoder, objects, end = json.JSONDecoder(parse_int=float), [], 0
    for start in [match.start() for match in _OBJECT_START.finditer(text)][-_LAST_OBJECTS:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
            objects.append(found)
    return objects


def _check(spec: Spec, table: Settings, result: dict[str, Any]) -> Check:
    """No message here quotes the result: only its listed quantities and its problems are public."""
    if problems := result.get("problems"):
        if not isinstance(problems, list | str):
            return Check.error("The scorer's 'problems' is not a list.")
        listed = [problems] if isinstance(problems, str) else problems
        return Check.invalid(item if isinstance(item, str) else json.dumps(item) for item in listed)
    flag = next((name for name in _FLAGS if name in result), None)
    if flag and not isinstance(result[flag], bool):
        return Check.error(f"The scorer's {flag!r} is neither true nor false.")
    # A scorer that has refused the outputs often stops before it has computed anything.
    if (not flag or result[flag]) and (fault := _lacks(spec, result, flag)):
        return Check.error(fault)
    quantities = {name: result[name] for name in table.quantities if _is_finite(result.get(name))}
    results = criteria.evaluate(spec, quantities, {}, Controls())
    if flag:
        met = result[flag]
        results.append(CriterionResult(name=flag, role="required", value=float(met), met=met, bound="true"))
    verdict = criteria.verdict(results)
    if verdict == "passed" and table.score and table.score not in quantities:
        return Check.error(f"The scorer passed the outputs, but its score {quoted(table.score)} is not finite.")
    undefined = [name for name in table.quantities if name not in quantities]
    return Check(
        verdict=verdict,
        score=quantities.get(table.score or ""),
        quantities=quantities,
        criteria=results,
        warnings=[f"The scorer gave no finite number for {quoted(name)}." for name in undefined],
    )


def _lacks(spec: Spec, result: dict[str, Any], flag: str | None) -> str | None:
    """Why the result cannot be judged, if so. NaN and null are answers; a field that is absent or text is not."""
    needed = [criterion.quantity for criterion in spec.criteria if criterion.role == "required"]
    needed += [spec.verifier.score] if spec.verifier.score else []
    if not needed and not flag:
        return "The scorer's result has neither 'final_pass' nor 'passes'."
    for name in needed:
        if not isinstance(result.get(name, ""), float | None):
            return f"The scorer's result has no number called {quoted(name)}."
    return None


def _is_finite(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)
