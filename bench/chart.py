"""Draws each of a run's ratios beside its bar."""

from collections.abc import Sequence
from html import escape

from .report import Share

LEFT, UNIT, ROW, TOP = 400, 220, 22, 34
LONGEST = 2.1


def svg(shares: Sequence[Share]) -> str:
    width, bottom = LEFT + round(LONGEST * UNIT) + 50, TOP + ROW * len(shares)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 34}" style="font:13px sans-serif">',
        "<title>pairtty's cost as a share of each peer's</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        f'<path d="M{LEFT + UNIT} {TOP - 8}V{bottom}" stroke="#999" stroke-dasharray="3"/>',
        f'<text x="{LEFT + UNIT}" y="{TOP - 14}" text-anchor="middle">the peer\'s cost</text>',
        f'<text x="{LEFT}" y="{bottom + 22}">Shorter is better. A black stroke is the bar, and red misses it.</text>',
    ]
    for at, share in enumerate(shares):
        top, length, bar = TOP + at * ROW, min(share.value, LONGEST) * UNIT, LEFT + share.bar * UNIT
        label = escape(f"{share.work} ÷ {share.peer}".replace("`", ""))
        colour = "#3b78b5" if share.value <= share.bar else "#c8442f"
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 12}" text-anchor="end">{label}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{length:.1f}" height="15" fill="{colour}"/>',
            f'<path d="M{bar:.1f} {top - 2}v19" stroke="black" stroke-width="2"/>',
            f'<text x="{width - 8}" y="{top + 12}" text-anchor="end">{share.value:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
