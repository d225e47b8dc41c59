#!/usr/bin/env python3
"""Draws the output of `ingot-bench --json` as an SVG chart: each row's speedup on a log axis, with its target."""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH = 880
PLOT_LEFT = 170
PLOT_RIGHT = 700
PLOT_TOP = 84
ROW_HEIGHT = 22
BAR_HEIGHT = 14
MARGIN = 20

# The chart paints its own background, so it is readable even where a page's theme is not the system's.
STYLE = """
svg { font: 13px system-ui, sans-serif }
text { fill: #1f2328; dominant-baseline: central; font-variant-numeric: tabular-nums }
.title { font-size: 16px; font-weight: 600 }
.note { fill: #59636e }
.page { fill: #ffffff }
.grid { stroke: #d8dee4 }
.even { stroke: #59636e }
.met { fill: #4184e4 }
.missed { fill: #e0823d }
.target { stroke: #1f2328; stroke-width: 2 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .note { fill: #9198a1 }
  .page { fill: #0d1117 }
  .grid { stroke: #30363d }
  .even { stroke: #9198a1 }
  .target { stroke: #e6edf3 }
}
"""


@dataclass(frozen=True)
class Row:
    name: str
    speedup: float
    target: float


@dataclass(frozen=True)
class Results:
    device: str
    commit: str
    rows: list[Row]


@dataclass(frozen=True)
class Axis:
    """A log axis with ticks at 1, 2 and 5 times the powers of ten."""

    ticks: list[float]

    @staticmethod
    def around(values: list[float]) -> "Axis":
        low, high = min(values), max(values)
        powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
        ticks = [step * 10.0**power for power in powers for step in (1, 2, 5)]
        first = max(tick for tick in ticks if tick < low)
        last = min(tick for tick in ticks if tick > high)
        return Axis([tick for tick in ticks if first <= tick <= last])

    def x(self, value: float) -> float:
        share = math.log(value / self.ticks[0]) / math.log(self.ticks[-1] / self.ticks[0])
        return round(PLOT_LEFT + share * (PLOT_RIGHT - PLOT_LEFT), 1)


def parse(source: str) -> Results:
    document = json.loads(source)
    rows = [Row(str(row["name"]), float(row["speedup"]), float(row["target"])) for row in document["rows"]]
    if not rows:
        raise ValueError("no row was measured")
    for row in rows:
        if not (0 < row.speedup < math.inf and 0 < row.target < math.inf):
            raise ValueError(f"the speedup and the target of {row.name} must be positive and finite")
    return Results(str(document["device"]), str(document["commit"]), rows)


def text(x: float, y: float, content: str, anchor: str = "start", style: str = "plain") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" class="{style}">{escape(content)}</text>'


def upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<line x1="{x}" y1="{top}" x2="{x}" y2="{bottom}" class="{style}"/>'


def bar(left: float, right: float, y: float, style: str) -> str:
    width = max(right - left, 1)
    return f'<rect x="{left}" y="{y - BAR_HEIGHT / 2}" width="{width:.1f}" height="{BAR_HEIGHT}" class="{style}"/>'


def target_mark(x: float, y: float) -> str:
    return upright(x, y - BAR_HEIGHT / 2 - 2, y + BAR_HEIGHT / 2 + 2, "target")


def draw_heading(results: Results) -> list[str]:
    y = PLOT_TOP - 16
    return [
        text(MARGIN, 24, "Speedup: the baseline's time over Ingot's", style="title"),
        text(MARGIN, 44, f"{results.device}, commit {results.commit[:12]}", style="note"),
        bar(PLOT_LEFT, PLOT_LEFT + 14, y, "met"),
        text(PLOT_LEFT + 20, y, "meets its target", style="note"),
        bar(PLOT_LEFT + 150, PLOT_LEFT + 164, y, "missed"),
        text(PLOT_LEFT + 170, y, "misses it", style="note"),
        target_mark(PLOT_LEFT + 260, y),
        text(PLOT_LEFT + 268, y, "target", style="note"),
        text(PLOT_RIGHT + 90, y, "speedup", "end", "note"),
        text(WIDTH - MARGIN, y, "target", "end", "note"),
    ]


def draw_axis(axis: Axis, bottom: float) -> list[str]:
    parts = []
    for tick in axis.ticks:
        parts.append(upright(axis.x(tick), PLOT_TOP, bottom, "even" if tick == 1 else "grid"))
        parts.append(text(axis.x(tick), bottom + 14, f"{tick:g}\N{MULTIPLICATION SIGN}", "middle", "note"))
    return parts


def draw_row(row: Row, axis: Axis, y: float) -> list[str]:
    """The bar starts at 1, where both sides take the same time."""
    left, right = sorted((axis.x(1), axis.x(row.speedup)))
    return [
        text(MARGIN, y, row.name),
        bar(left, right, y, "met" if row.speedup >= row.target else "missed"),
        target_mark(axis.x(row.target), y),
        text(PLOT_RIGHT + 90, y, f"{row.speedup:.{2 if row.speedup < 100 else 0}f}", "end"),
        text(WIDTH - MARGIN, y, f"{row.target:g}", "end", "note"),
    ]


def draw(results: Results) -> str:
    axis = Axis.around([1, *(value for row in results.rows for value in (row.speedup, row.target))])
    bottom = PLOT_TOP + len(results.rows) * ROW_HEIGHT
    height = bottom + 36
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        f"<title>Ingot's speedups on {escape(results.device)}</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{height}" rx="6" class="page"/>',
        *draw_heading(results),
        *draw_axis(axis, bottom),
    ]
    for index, row in enumerate(results.rows):
        parts += draw_row(row, axis, PLOT_TOP + (index + 0.5) * ROW_HEIGHT)
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="what ingot-bench --json printed")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        results = parse(arguments.results.read_text(encoding="utf-8"))
        arguments.chart.write_text(draw(results), encoding="utf-8")
    except OSError as error:
        sys.exit(f"{parser.prog}: {error}")
    except KeyError as error:
        sys.exit(f"{parser.prog}: {arguments.results}: the field {error} is missing")
    except (TypeError, ValueError) as error:
        sys.exit(f"{parser.prog}: {arguments.results}: {error}")


if __name__ == "__main__":
    main()
