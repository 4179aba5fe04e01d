import codecs
import random
import subprocess
import sys
import tracemalloc

import pytest

from verifiers.errors import Unreadable
from verifiers.readers.decoding import decode, decode_lines

WESTERN = ["10 µM", "é", "5 ± 2", "37°C", "Müller", "Ångström", "“x”", "€", "ß", "×", "ID3", "DMSO"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_tables_of_real_labels_read_rightly_however_short(encoding):
    chance = random.Random(0)
    labels = WESTERN if encoding == "cp1252" else [*WESTERN, "β", "TNF-α", "细胞"]
    for _ in range(200):
        rows = [f"{chance.choice(labels)},{chance.randrange(99)}" for _ in range(chance.choice([1, 1, 2, 30]))]
        text = "\n".join(["a,b", *rows]) + chance.choice(["", "\n"])
        assert decode(text.encode(encoding), "t") == text


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("text", ["", "7\n", "42\n", "µM\n", "a café"])
def test_a_few_characters_are_enough(text, encoding):
    assert decode(text.encode(encoding), "t") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [65_534, 65_535, 65_536, 300_000])
def test_the_first_accent_may_come_anywhere(encoding, before):
    text = "x" * before + "é,1\n"
    assert decode(text.encode(encoding), "t") == text


def test_a_large_file_is_read_in_steady_memory(tmp_path):
    (tmp_path / "t").write_bytes((b"0.5," * 250 + b"\n") * 20_000 + "10 µM\n".encode("cp1252"))
    decode("é".encode("cp1252"), "a text that has chardet load its models")
    tracemalloc.start()
    with (tmp_path / "t").open("rb") as content:
        assert [line for line in decode_lines(content, "t") if "M" in line] == ["10 µM\n"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


@pytest.mark.parametrize("between", [0, 50_000])
@pytest.mark.parametrize(("first", "second"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_two_encodings_in_one_file_are_refused_with_a_line(first, second, between):
    raw = "µM,1\n".encode(first) + b"a,2\n" * between + "µM,3\n".encode(second)
    with pytest.raises(Unreadable, match=rf"t\.csv .*\(line (1|{between + 2})\).*Save it as UTF-8"):
        decode(raw, "t.csv")


@pytest.mark.parametrize("raw", ["a,b\n1,2\n".encode("utf-16")[:-1], b"\x89PNG\r\n\x1a\n\0\0", b"a,\x81\n"])
def test_what_no_encoding_explains_is_refused(raw):
    with pytest.raises(Unreadable, match="t is not a text file"):
        decode(raw, "t")


def test_files_that_were_joined_on_windows_read_as_one():
    assert decode(codecs.BOM_UTF8 + b"a\r\n" + codecs.BOM_UTF8 + b"b\r\n\x1a", "t") == "a\nb\n"


def test_plain_ascii_does_not_load_the_detector():
    code = "import sys, verifiers.readers.decoding as d; d.decode(b'a', 't'); sys.exit('chardet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
