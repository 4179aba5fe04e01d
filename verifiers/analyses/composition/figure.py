"""The figure, as SVG: for each metric, the models' curves with their bands, and the aggregate winner's regret."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

import numpy as np

from verifiers.analyses.composition.analysis import Analysis
from verifiers.analyses.composition.study import Study
from verifiers.readers.matrix import Floats
from verifiers.text import clipped

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_DASHES = ("none", "7 3", "2 3")
_WIDTH, _HEIGHT, _ROW, _POINTS = 400, 240, 340, 101


def ticks(low: float, high: float) -> list[float]:
    """About five round numbers that span `low` to `high`."""
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-3):
        high = low + (abs(low) / 10 if abs(low) > 1e-9 else 1)
    power = 10.0 ** np.floor(np.log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if power * size * 5.001 >= high - low)
    return [float(step * count) for count in range(int(np.floor(low / step)), int(np.ceil(high / step)) + 1)]


@dataclass(frozen=True)
class _Panel:
    left: int
    top: int
    shares: Floats
    levels: list[float]

    def x(self, share: float) -> float:
        return self.left + _WIDTH * share

    def y(self, value: float) -> float:
        return self.top + _HEIGHT * (self.levels[-1] - value) / (self.levels[-1] - self.levels[0])

    def points(self, values: Floats) -> list[str]:
        kept = np.unique(np.linspace(0, len(values) - 1, _POINTS).round().astype(int))
        return [f"{self.x(self.shares[place]):.1f},{self.y(values[place]):.1f}" for place in kept]

    def band(self, band: Floats, model: int) -> str:
        outline = " ".join(self.points(band[0]) + self.points(band[1])[::-1])
        return f'<polygon points="{outline}" fill="{_COLOURS[model % len(_COLOURS)]}" opacity=".12"/>'

    def line(self, values: Floats, model: int) -> str:
        return f'<polyline points="{" ".join(self.points(values))}" {_stroke(model)}/>'

    def frame(self, title: str, sides: tuple[str, str]) -> Iterator[str]:
        yield _text(self.left, self.top - 14, clipped(title, 58), 'font-weight="bold"')
        for level in self.levels:
            yield f'<path d="M{self.left},{self.y(level):.1f}h{_WIDTH}" stroke="#ddd"/>'
            yield _text(self.left - 8, self.y(level) + 4, f"{level:.6g}", 'text-anchor="end"')
        for share in (0, 0.25, 0.5, 0.75, 1):
            yield _text(self.x(share), self.top + _HEIGHT + 18, f"{share:.0%}", 'text-anchor="middle"')
        about = f"Share of {clipped(sides[0], 32)}, against {clipped(sides[1], 22)}"
        yield _text(self.x(0.5), self.top + _HEIGHT + 38, about, 'text-anchor="middle"')


def _stroke(model: int) -> str:
    dashes = _DASHES[model // len(_COLOURS) % len(_DASHES)]
    return f'fill="none" stroke="{_COLOURS[model % len(_COLOURS)]}" stroke-width="2" stroke-dasharray="{dashes}"'


def _text(x: float, y: float, words: str, style: str = "") -> str:
    # XML has no way to write most control characters.
    plain = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", words)
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(plain)}</text>'


def _row(study: Study, analysis: Analysis, top: int) -> Iterator[str]:
    values, bands = analysis.sign * analysis.risks.T, analysis.sign * np.array(analysis.bands)
    levels = ticks(min(bands.min(), values.min()), max(bands.max(), values.max()))
    panel = _Panel(70, top, analysis.shares, levels)
    yield from panel.frame(f"{analysis.metric} ({analysis.direction.replace('_', ' ')})", study.regimes.arms)
    yield from (panel.band(band, model) for model, band in enumerate(bands))
    yield from (panel.line(curve, model) for model, curve in enumerate(values))
    for pair in analysis.crossovers:
        if analysis.shares[0] <= pair.share <= analysis.shares[-1]:
            height = panel.y(float(np.interp(pair.share, analysis.shares, values[pair.first])))
            yield f'<circle cx="{panel.x(pair.share):.1f}" cy="{height:.1f}" r="3.5" fill="#fff" stroke="#222"/>'
    panel = _Panel(560, top, analysis.shares, ticks(0, max(analysis.regret_band.max(), analysis.regret.max())))
    yield from panel.frame(f"Regret of keeping {study.models[analysis.selected]}", study.regimes.arms)
    yield panel.band(analysis.regret_band, analysis.selected)
    yield panel.line(analysis.regret, analysis.selected)


def figure(study: Study, analyses: list[Analysis]) -> str:
    parts = [part for row, each in enumerate(analyses) for part in _row(study, each, 44 + row * _ROW)]
    for model, name in enumerate(study.models):
        x, y = 70 + 225 * (model % 4), len(analyses) * _ROW + 14 + 22 * (model // 4)
        parts += [f'<path d="M{x},{y - 4}h24" {_stroke(model)}/>', _text(x + 30, y, clipped(name, 26))]
    low, high = study.policy.resampling.quantiles
    note = f"Circles are crossovers. Bands span {100 * (high - low):g} % of resamplings of these conditions."
    parts.append(_text(70, y + 26, note, 'fill="#555"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 {y + 44}" font-size="12"',
            'font-family="sans-serif">',
            "<title>Risk and regret as the mix of conditions changes</title>",
            '<rect width="100%" height="100%" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
