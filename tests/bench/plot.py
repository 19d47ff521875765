"""Draws the latest solve-time ratios in build/bench as the SVG file named by the argument."""

from __future__ import annotations

import json
import math
import sys
from pathlib import Path

from families import core, criteria, fields, held_out
from harness import RESULTS

PANELS = (
    {"Core": core.FAMILIES, "Other fields": fields.FAMILIES},
    {
        "Held out": held_out.FAMILIES,
        "Total reward": criteria.TOTAL,
        "Finite horizon": criteria.FINITE_HORIZON,
        "Average reward": criteria.AVERAGE,
    },
)
# Mid tones on no background read on light and dark pages alike.
INK, PLAIN, SHUFFLED = "#7d8590", "#2f81f7", "#db6d28"
ROW, TOP, LABELS, AXIS, GAP = 17, 58, 155, 230, 20
TICKS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000)


def ratio_of(name: str) -> float | None:
    file = RESULTS / "ratios" / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else None


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {style}>{words}</text>'


def marker(x: float, y: float, shuffled: bool) -> str:
    paint = f'fill="none" stroke="{SHUFFLED}" stroke-width="2"' if shuffled else f'fill="{PLAIN}"'
    return f'<circle cx="{x:.1f}" cy="{y}" r="4" {paint}/>'


class Panel:
    def __init__(self, left: int, ticks: list[float]) -> None:
        self.left, self.ticks, self.y = left, ticks, TOP
        self.parts: list[str] = []

    def x(self, ratio: float) -> float:
        share = math.log(ratio / self.ticks[0]) / math.log(self.ticks[-1] / self.ticks[0])
        return self.left + LABELS + AXIS * share

    def add_group(self, title: str, names: list[str]) -> None:
        self.parts.append(text(self.left, self.y, title, 'font-weight="bold"'))
        for name in names:
            self.y += ROW
            self.parts.append(text(self.left + 8, self.y, name))
            for suffix in "", "_shuffled":
                if ratio := ratio_of(name + suffix):
                    self.parts.append(marker(self.x(ratio), self.y, shuffled=bool(suffix)))
        self.y += ROW

    def grid(self, bottom: int) -> list[str]:
        parts = []
        for tick in self.ticks:
            x, opacity = self.x(tick), 1 if tick == 1 else 0.25
            parts.append(f'<path d="M{x:.0f} {TOP}V{bottom}" stroke="{INK}" opacity="{opacity}"/>')
            parts.append(text(x, bottom + 10, f"{tick:g}x", 'text-anchor="middle"'))
        return parts


def ticks_to_fit() -> list[float]:
    names = [f.__name__ for panel in PANELS for group in panel.values() for f in group]
    ratios = [r for name in names for end in ("", "_shuffled") if (r := ratio_of(name + end))]
    if not ratios:
        sys.exit("there is nothing to plot: run make bench first")
    low = max((tick for tick in TICKS if tick <= min(1, *ratios)), default=min(ratios))
    high = min((tick for tick in TICKS if tick >= max(10, *ratios)), default=max(ratios))
    return [low, *(tick for tick in TICKS if low < tick < high), high]


def draw() -> str:
    ticks, step = ticks_to_fit(), LABELS + AXIS + GAP
    panels = [Panel(10 + i * (step + GAP), ticks) for i in range(len(PANELS))]
    for panel, groups in zip(panels, PANELS, strict=True):
        for title, families in groups.items():
            panel.add_group(title, [family.__name__ for family in families])
    bottom = max(panel.y for panel in panels)
    title = "How many times faster mdpd solves than the fastest peer"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * step + 2 * GAP} {bottom + 24}"'
        f' font-family="sans-serif" font-size="12" fill="{INK}"><title>{title}</title>',
        text(10, 12, title, 'font-size="15" font-weight="bold"'),
        marker(14, 34, shuffled=False) + text(24, 34, "states in natural order"),
        marker(184, 34, shuffled=True) + text(194, 34, "shuffled"),
        *(part for panel in panels for part in panel.grid(bottom) + panel.parts),
    ]
    return "\n".join(parts) + "\n</svg>\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(draw())
