#!/usr/bin/env python3
"""Draws docs/performance.svg from the first table of docs/performance.md."""

import math
from html import escape

from install import ROOT

WIDTH, LABELS, ROW, TOP = 760, 400, 24, 44
TICKS = [0.5, 1, 2, 4, 8, 16]


def rows_of(page: str) -> list[tuple[str, float]]:
    """The label and the ratio of each row."""
    table = page[page.index("|---") :].split("\n\n")[0].splitlines()[1:]
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in table]
    return [
        (f"{machine}: {work}, against {peer}", float(ratio)) for machine, work, peer, ratio in cells
    ]


def x_of(ratio: float) -> float:
    return LABELS + (WIDTH - LABELS - 40) * math.log(ratio / TICKS[0], TICKS[-1] / TICKS[0])


def text(x: float, y: float, anchor: str, content: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def main() -> None:
    rows = rows_of((ROOT / "docs" / "performance.md").read_text())
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}"'
        f' width="{WIDTH}" font-family="Helvetica, Arial, sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(x_of(2.8), 24, "middle", "halofield's speed over the peer's"),
    ]
    for tick in TICKS:
        colour = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP - 6}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x_of(tick), bottom + 18, "middle", f"{tick:g}"))
    for number, (label, ratio) in enumerate(rows):
        y, colour = TOP + ROW * number, "#0072b2" if ratio >= 1 else "#d55e00"
        left, right = sorted([x_of(1), x_of(ratio)])
        size = f'width="{max(right - left, 1):.1f}" height="{ROW - 8}"'
        parts.append(f'<rect x="{left:.1f}" y="{y}" {size} fill="{colour}"/>')
        parts.append(text(LABELS - 10, y + 13, "end", label))
        parts.append(text(right + 5, y + 13, "start", f"{ratio:g}"))
    (ROOT / "docs" / "performance.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
