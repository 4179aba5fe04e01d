import re

from tests.extending.following import Reader


def test_the_manuals_kind_is_one_package_and_one_line_and_checks_a_folder(tmp_path):
    reader = Reader("adding-a-kind.md", tmp_path)
    reader.make_the_edits()
    changed = reader.changed_source()
    outside = {path: lines for path, lines in changed.items() if not path.startswith("verifiers/kinds/forecast/")}
    assert outside == {"verifiers/benchmark/registry.py": 1}

    checked, verified = reader.run_the_commands()
    assert re.search(r"coin +0\.25.*> starter +0\.41.*Ready: ", checked, re.DOTALL), checked
    assert re.search(r"(?i)passed.*0\.04.*interval", verified, re.DOTALL), verified
