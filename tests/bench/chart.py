"""Draws the table of peers in docs/speed.md. Usage: python3 tests/bench/chart.py > docs/speed.svg"""

import math
import re
from html import escape
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/speed.md"
ROW = re.compile(r"(?m)^\| (.+?) \| (.+?) \| .+ \| .+ \| ([\d.]+)x \|$")
WIDTH, LINE, TOP, EVEN, DECADE = 860, 22, 34, 530, 120


def place(ratio):
    return round(EVEN + DECADE * math.log10(ratio))


def text(x, y, words, anchor):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(y, job, peer, ratio):
    left, right = sorted((EVEN, place(float(ratio))))
    colour = "#2a7f62" if float(ratio) >= 2 else "#c98a1b" if float(ratio) >= 1 else "#b8433a"
    yield text(place(0.2) - 8, y + 12, f"{job}, beside {peer}".replace("`", ""), "end")
    yield f'<rect x="{left}" y="{y}" width="{right - left}" height="15" fill="{colour}"/>'
    yield text(right + 5, y + 12, f"{ratio}x", "start")


def chart(rows):
    height = TOP + LINE * len(rows) + 6
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" font-size="12" fill="#222">'
    )
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield text(place(0.2) - 8, 18, "How many times as fast plugrun is", "end")
    for ratio in (1, 2, 10, 100):
        yield f'<path d="M{place(ratio)} {TOP - 10}V{height}" stroke="#ccc"/>'
        yield text(place(ratio), 18, f"{ratio}x", "middle")
    for index, row in enumerate(rows):
        yield from bar(TOP + LINE * index, *row)
    yield "</svg>"


print("\n".join(chart(ROW.findall(PAGE.read_text()))))
