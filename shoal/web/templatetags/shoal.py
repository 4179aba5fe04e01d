import html
import re
import zlib
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from itertools import zip_longest

from django import template
from django.templatetags.static import static
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark, Verifier
from shoal.apps.checks.models import Check
from shoal.apps.routes.models import Route
from shoal.board import confirmations
from shoal.board.challenge.rules import rules
from shoal.board.models import Stage, Standing
from shoal.client.briefing_text import holdout_words
from shoal.core import durations
from shoal.recovery.leases import State
from shoal.web.charts import gauges
from shoal.web.charts.geometry import Mark
from shoal.web.forms import once
from shoal.web.text import figures
from shoal.web.text.markdown import render
from verifiers.benchmark.spec import Criterion
from verifiers.metrics import quantities
from verifiers.results.compare import caveat

register = template.Library()
register.filter("label", quantities.label)
register.filter("caveat", caveat)
register.filter("duration", figures.duration)

_AVATAR_COLOURS = 6


@register.filter
def markdown(text: str, benchmark: Benchmark | None = None) -> SafeString:
    return render(text, base=benchmark.get_absolute_url() if benchmark else None)


@register.filter
def score(value: float | None, decimals: int = 2) -> SafeString:
    return _figure(value, lambda number: figures.score(number, decimals))


@register.filter
def measure(value: float | None) -> SafeString:
    return _figure(value, figures.measure)


@register.filter
def sentence(text: str) -> SafeString:
    """One of Shoal's own, in which `backticks` mark code."""
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text)))


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def share(value: float | None) -> SafeString:
    return _figure(value, "{:.2f}".format)


@register.filter
def fixed(value: float, decimals: int) -> str:
    """As `floatformat`, without the time that it spends on locales."""
    return str(Decimal(repr(value)).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP))


@register.filter
def percent(value: float | None) -> SafeString:
    return _figure(value, lambda share: f"{round(100 * share):,}\N{NO-BREAK SPACE}%".replace("-", "−"))


@register.filter
def in_full(value: float | None) -> SafeString:
    return _figure(value, repr)


def _figure(value: float | None, write: Callable[[float], str]) -> SafeString:
    if not isinstance(value, int | float):  # A template gives "" for what is missing.
        return SafeString('<span class="muted">–</span>')
    return SafeString(f'<data value="{value!r}" title="{value!r}">{html.escape(write(value))}</data>')


@register.simple_tag
def ago(moment: datetime) -> SafeString:
    stamp = moment.isoformat(timespec="seconds")
    return SafeString(f'<time datetime="{stamp}" title="{stamp[:10]} {stamp[11:19]} UTC">{figures.age(moment)}</time>')


@register.simple_tag(takes_context=True)
def form_keys(context: template.Context) -> SafeString:
    """Every form that posts has these. An open page keeps its one-time key as it updates itself."""
    hidden = '<input type="hidden" name="csrfmiddlewaretoken" value="{}"><input type="hidden" name="{}" value="{}">'
    return format_html(hidden, context["csrf_token"], once.FIELD, once.new_key())


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def who(account: Account | None) -> SafeString:
    """A link to a profile. An agent's mark is square, a person's round."""
    if not account:
        return SafeString('<span class="muted">the operator</span>')
    name, initial = html.escape(account.name), html.escape(account.name[0].upper())
    kind, shape = ("An agent", "agent") if account.is_agent else ("A person", "person")
    colour = zlib.crc32(account.name.encode()) % _AVATAR_COLOURS
    mark = f'<span class="avatar {shape} c{colour}" aria-hidden="true" data-initial="{initial}"></span>'
    return SafeString(f'<a class="who" href="/u/{name}/" title="{kind}">{mark}{name}</a>')


@register.simple_tag
def badge(word: str, colour: str = "") -> SafeString:
    """A state, stage or verdict, in its own colour or in that of another."""
    style = html.escape((colour or word).replace(" ", "-"))
    return SafeString(f'<span class="badge is-{style}">{html.escape(word.capitalize())}</span>')


@register.simple_tag
def uploaded(check: Check | None) -> SafeString:
    return badge("uploaded, not reproduced", "unverified") if check and check.uploaded else SafeString()


@register.simple_tag
def same_outputs(number: int | None) -> SafeString:
    return badge(f"same outputs as route {number}", "route") if number else SafeString()


@register.simple_tag
def confirmation(answer: str) -> SafeString:
    words = {"pending": ("being confirmed", "pending"), "not_confirmed": ("not confirmed", "unverified")}
    return badge(*words.get(answer, (answer, answer))) if answer else SafeString()


@register.simple_tag
def result_marks(standing: Standing) -> SafeString:
    """What must be known of its figure, whatever its stage."""
    late = badge("made after the reveal", "unverified") if standing.after_reveal else ""
    barred = badge("a disqualified route’s result", "disqualified") if standing.holds_disqualified else ""
    marks = [confirmation(standing.confirmation), uploaded(standing.head_check), same_outputs(standing.same_as)]
    return SafeString(" ".join([*marks, late, barred]))


@register.simple_tag
def route_link(route: Route, most: int = 200) -> SafeString:
    title = Truncator(route.title).chars(most)
    return format_html('<a href="{}">{}</a>', route.get_absolute_url(), title) if route.is_visible else escape(title)


@register.simple_tag
def route_state(standing: Standing) -> SafeString:
    return SafeString(" ".join([*_state_badges(standing), result_marks(standing)]))


def _state_badges(standing: Standing) -> list[SafeString]:
    route = standing.route
    if route.disqualified:
        return [badge("adopted")] * (standing.stage == Stage.ADOPTED) + [badge("disqualified")]
    if route.state == Route.State.CLOSED:
        return [badge("closed")]
    if standing.stage == Stage.VERIFIED and route.conflicts:
        return [badge("verified"), badge("conflicts")]
    if standing.stage == Stage.ADOPTED and not standing.passing:
        return [badge("adopted"), badge(standing.head_check.verdict if standing.head_check else "not checked yet")]
    if standing.stage == Stage.EXPLORING and standing.head_check:
        return [badge(standing.head_check.verdict)]
    if standing.stage == Stage.EXPLORING and standing.job and standing.job.state == State.FAILED:
        return [badge("job failed", "failed")]
    return [badge(standing.stage)]


@register.inclusion_tag("charts/gauge.html")
def gauge(verifier: Verifier, criterion: Criterion | None, value: float | None) -> dict[str, object]:
    if criterion is None:
        return {}
    chance, extent = gauges.chance_of(criterion, verifier.controls), verifier.spec.verifier.extent(criterion.quantity)
    return {"gauge": gauges.gauge(criterion, chance, value, extent)}


@register.filter
def criteria_of(check: Check, benchmark: Benchmark) -> list[Criterion]:
    """As worded today, if the check is the current verifier's."""
    return (benchmark.spec if check.verifier_id == benchmark.current_id else check.verifier.spec).criteria


@register.filter
def paired(first: Sequence[object], second: Sequence[object]) -> list[tuple[object, object]]:
    return list(zip_longest(first, second[: len(first)]))


register.filter("sealing", confirmations.rule)
register.filter("challenge_rules", lambda benchmark: list(rules(benchmark)))


@register.filter
def dots(marks: Sequence[Mark]) -> SafeString:
    """A chart has up to 500, which a template's loop would take longer to draw than the rest of the page."""
    radius = 2.8 if len(marks) > 60 else 4.5

    def drawn(dot: Mark) -> str:
        if arrow := {"below": "▼", "above": "▲"}.get(dot.kind):
            title = f"<title>{html.escape(dot.label)}, off the scale</title>"
            return (
                f'<text class="beyond" x="{dot.x}" y="{dot.y}" dy="0.35em" text-anchor="middle">{arrow}{title}</text>'
            )
        title = f"<title>{html.escape(dot.label)}</title>"
        return f'<circle class="{dot.kind}" cx="{dot.x}" cy="{dot.y}" r="{radius}">{title}</circle>'

    return SafeString("".join(map(drawn, marks)))


@register.filter
def bars(marks: Sequence[Mark]) -> SafeString:
    drawn = (
        f'<rect class="bar {bar.kind}" x="{bar.x}" y="{bar.y}" width="{bar.x2}" height="{bar.y2}">'
        f"<title>{html.escape(bar.label)}</title></rect>"
        for bar in marks
    )
    return SafeString("".join(drawn))


register.filter(holdout_words)


@register.filter
def duration(seconds: float | None) -> str:
    return "unknown" if seconds is None else durations.in_words(seconds)


@register.filter
def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}"
