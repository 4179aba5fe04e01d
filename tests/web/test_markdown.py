import re
from html import unescape

import pytest

from shoal.web.text import formatting, highlight, markdown
from shoal.web.text.markdown import render

BASE = "/b/sums/"


def links(text, **options):
    return re.findall(r'<a href="([^"]*)"', render(text, **options))


def tags(html):
    return set(re.findall(r"<(\w+)", html))


def test_raw_html_shows_as_text():
    assert render("<script>alert(1)</script> ~~no~~") == "<p>&lt;script&gt;alert(1)&lt;/script&gt; <s>no</s></p>\n"


@pytest.mark.parametrize("address", ["javascript:alert(1)", "JaVa&#115;cript:x", "data:image/png;base64,AA", "ftp://a"])
def test_only_web_and_mail_addresses_link(address):
    assert links(f"[a]({address}) ![b]({address})") == []


def test_an_image_becomes_a_link_and_links_do_not_nest():
    link = '<p><a href="https://example.org/{}" rel="nofollow ugc noopener">plot</a></p>\n'
    assert render("![plot](https://example.org/a.png)") == link.format("a.png")
    assert render("[![plot](https://example.org/a.png)](https://example.org/b)") == link.format("b")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://example.org/a.", ["https://example.org/a"]),
        ("(https://example.org/a_(b)), **http://example.org**", ["https://example.org/a_(b)", "http://example.org"]),
        ("https://example.org/__init__.py#12", ["https://example.org/__init__.py#12"]),
        ("`https://example.org` xhttps://example.org https://", []),
        ("[https://example.org/a](https://example.org/b)", ["https://example.org/b"]),
        ("Fixes #12, (#3).", [f"{BASE}issues/12/", f"{BASE}issues/3/"]),
        (r"a#1 \#2 #3b `#4` [#5](/x) &#35;6 #0", ["/x"]),
        ("abc1234, `abc1235`.", [f"{BASE}commit/abc1234/", f"{BASE}commit/abc1235/"]),
        ("1" * 40, [f"{BASE}commit/{'1' * 40}/"]),
        ("1234567 defaced abc123 `git show abc1234` 1.2345e10 abc1234.csv " + "a1" * 32, []),
        ("```\n#12 abc1234\n```", []),
    ],
)
def test_what_links_by_itself(text, expected):
    assert links(text, base=BASE) == expected


def test_references_need_a_benchmark():
    assert links("#12 abc1234") == []


def test_relative_links_start_from_the_folder():
    assert links("[a](a.py) [b](../b.py) [c](/c) [d](#d)", folder="/x/y/") == ["/x/y/a.py", "/x/b.py", "/c", "#d"]


def test_the_highest_heading_becomes_the_top_one():
    assert render("### b\n## a\n###### c", top=3) == "<h4>b</h4>\n<h3>a</h3>\n<h6>c</h6>\n"
    assert render("\ufeff# a\r\n") == "<h2>a</h2>\n"


def test_a_table_scrolls_and_aligns_without_styles():
    html = render("|a|b|\n|-:|:-:|\n|1|2|")
    assert html.startswith('<div class="scroll" tabindex="0"')
    assert '<td class="align-right">1</td>\n<td class="align-center">2</td>' in html


def test_fenced_code_is_highlighted_if_its_language_is_known():
    assert '<span class="tok-keyword">return</span> <span class="tok-string">"&lt;b&gt;"</span>' in render(
        '```Python\nreturn "<b>"\n```'
    )
    assert render('```"><b>\n<b>\n```') == '<pre tabindex="0"><code>&lt;b&gt;</code></pre>\n'


def test_a_lexer_that_runs_out_of_time_leaves_plain_text_and_goes_on_working(monkeypatch):
    lines = ["x = 1"] * 50_000
    with monkeypatch.context() as patch:
        patch.setattr(highlight, "SECONDS", 0.01)
        assert highlight.Highlighter().lines(lines, path="a.py") == lines
    assert highlight.Highlighter().lines(["", "1", ""], path="a.py") == ["", '<span class="tok-constant">1</span>', ""]


def test_characters_that_reorder_code_are_shown():
    assert highlight.Highlighter().lines(["a\u202eb\rc"]) == ["a&lt;U+202E&gt;b&lt;U+000D&gt;c"]


def test_maths_becomes_mathml():
    assert "<msup><mi>x</mi><mn>2</mn></msup><mo>&lt;</mo><mi>α</mi>" in render(r"$x^2 < \alpha$")
    for text in ("$$\n\\frac{a}{b}\n$$", r"So $$\frac{a}{b}$$ holds.", "```math\n\\frac{a}{b}\n```"):
        assert '<math display="block"><mrow><mfrac>' in render(text)


@pytest.mark.parametrize("text", ["$5 and $10", "from $5-$10", "5$ or 10$"])
def test_prices_are_not_maths(text):
    assert render(text) == f"<p>{text}</p>\n"


@pytest.mark.parametrize(
    "source",
    [
        r"\text{<script>alert(1)</script>}",
        r"\text{&#x3C;img src=x&#x3E;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x}",
        r"\class{button}{x}",
        r'\color{red" onclick="x}{x}',
        r"\hspace{-900em}x",
    ],
)
def test_maths_holds_only_maths(source):
    html = render(f"${source}$").replace('<span class="maths inline" tabindex="0">', "").replace("</span>", "")
    assert tags(html) <= {"p", "code", "math", "mrow", "mi", "mtext", "mstyle", "mspace"}
    assert set(re.findall(r' (\w+)="', "".join(re.findall("<[^>]*>", html)))) <= {"display"}


@pytest.mark.parametrize(
    "source",
    [
        "x^",
        r"\nonsense",
        r"\def\a{\a\a}\a",
        r"\newcommand{\a}[999999999]{x}\a",
        "{" * 900 + "x" + "}" * 900,
        "x" * 5000,
    ],
    ids=lambda source: source[:12],
)
def test_maths_that_cannot_be_set_shows_its_source(source):
    assert unescape(render(f"${source}$")) == f"<p><code>${source}$</code></p>\n"


def test_text_that_takes_too_long_is_shown_as_written(monkeypatch):
    monkeypatch.setattr(markdown, "SECONDS", 0.01)
    text = "![" * 30_000 + "<b>"
    assert render(text).endswith(f'<pre class="as-written">{text[:-3]}&lt;b&gt;</pre>')


def test_one_long_address_used_often_does_not_swell_the_page():
    text = f"[a]: /{'x' * 30_000}\n\n" + "[a] " * 2000
    assert len(render(text)) < 2 * len(text)


def test_maths_that_doubles_at_each_level_shows_its_source():
    source = r"\sideset{_a}{^b}{" * 30 + "a" + "}" * 30
    assert render(f"${source}$") == f"<p><code>${source}$</code></p>\n"


@pytest.mark.parametrize("marker", ["> ", "- "])
def test_deeply_nested_text_is_never_dropped(marker):
    assert all("word" in render(marker * depth + "word") for depth in range(40))


@pytest.fixture
def long_thread(site, monkeypatch):
    """A way to view an issue with 40 long comments and then a short one, and the texts that have been parsed."""
    site.owner.post("issues/", title="Long")
    for body in [*(f"**{number}** {'word ' * 1000}" for number in range(40)), "**short**"]:
        site.owner.post("issues/1/comments/", body=body)
    parsed, parse = [], markdown._parser.render
    monkeypatch.setattr(markdown._parser, "render", lambda text, env: parsed.append(text) or parse(text, env))
    monkeypatch.setattr(markdown, "_kept", formatting.new_cache())
    return lambda: site.visitor.page("issues/1/"), parsed


def test_a_view_formats_only_its_share_of_a_long_thread_and_no_text_twice(long_thread, monkeypatch):
    view, parsed = long_thread
    monkeypatch.setattr(markdown._Rendering, "seconds", formatting.PAGE_SECONDS / 15.5)
    first = view()
    assert (len(parsed), first.count("not formatted yet"), "<strong>short" in first) == (17, 24, True)
    assert [view().count("not formatted yet") for _ in range(3)] == [8, 0, 0]
    assert len(parsed) == 41


def test_a_full_page_shows_the_rest_as_written_and_then_only_each_start(long_thread, monkeypatch):
    view, parsed = long_thread
    monkeypatch.setattr(formatting, "PAGE_CHARACTERS", 50_000)
    page = view()
    assert (len(parsed), page.count("only the start"), "**short**" in page) == (10, 25, True)


def test_kept_html_is_bounded_by_its_size(monkeypatch):
    monkeypatch.setattr(formatting, "KEPT_BYTES", 25_000)
    kept = formatting.new_cache()
    for key in (b"a", b"b", b"c"):
        kept.get(b"a")
        kept[key] = "x" * 10_000
    assert [bool(kept.get(key)) for key in (b"a", b"b", b"c")] == [True, False, True]


@pytest.mark.parametrize("source", ["df$gene and df$score", "x[1]$a, f()$b or y$c", "$HOME/$NAME", "obj@meta$n+obj$m"])
def test_the_dollars_of_code_are_no_maths(source):
    assert render(source).strip() == f"<p>{source}</p>"


@pytest.mark.parametrize("source", [r"$\arg\min_x f(x)$", "H$_2$O", "the $n$th", "log$_2$FC", "$abc$, then"])
def test_formulas_beside_letters_are_maths(source):
    assert "<math" in render(source)
