import tomllib

import pytest

from shoal.runner import job_config
from shoal.runner.errors import BadConfig
from verifiers.benchmark import spec
from verifiers.errors import BenchmarkError
from verifiers.readers import toml

DOTS = "a." * 2000
COSTLY = {
    "dotted key": (f"{DOTS}a = 1", "nested more than 16 deep"),
    "quoted parts": ("'a' . \"b\" ." * 1000 + "c = 1", "nested more than 16 deep"),
    "header": (f"[{DOTS}a]", "nested more than 16 deep"),
    "in an inline table": (f"x = {{ {DOTS}a = 1 }}", "nested more than 16 deep"),
    "after a string that ends in quotes": (f'x = {{ y = """a"""", {DOTS}a = 1 }}', "nested more than 16 deep"),
    "after a backslash": (f"x = {{ y = '\\', {DOTS}a = 1 }}", "nested more than 16 deep"),
    "lists": ("cores = " + "[" * 300 + "]" * 300, "nested more than 16 deep"),
    "number": ("memory_mb = 0x" + "f" * 9000, "more than 500 characters"),
}


@pytest.mark.parametrize(("text", "words"), COSTLY.values(), ids=COSTLY)
def test_a_costly_shape_is_refused_with_its_line_before_it_is_parsed(text, words, monkeypatch):
    monkeypatch.delattr(tomllib, "loads")
    for parse, refusal in ((job_config.parse, BadConfig), (spec.parse, BenchmarkError)):
        with pytest.raises(refusal, match=rf"{words} \(at line 4\)"):
            parse(f'# It\'s\nz = """\n"""\n{text}\n'.encode())


def test_many_modest_keys_are_bounded_too():
    with pytest.raises(ValueError, match="more than 50,000 keys and values"):
        toml.parse("".join(f"k{number}{'.a' * 15} = 1\n" for number in range(4000)))


def test_dots_and_brackets_in_strings_comments_and_numbers_are_free():
    busy = DOTS + "[{" * 50
    text = f"""# {busy}
a = "\\"{busy}"  # {busy}
b = '{busy}'
c = '''{busy}''
{busy}'''
d = \"\"\"{busy}\\\"\"\"{busy}\"\"\"
"e.{"e." * 40}" = [{", ".join(["0.5"] * 2000)}]
f.g = 2026-01-02 03:04:05.678Z
"""
    assert toml.parse(text) == tomllib.loads(text)
