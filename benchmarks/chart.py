"""Draws how many times faster ruleforge is than each peer, as bars on a scale of logarithms."""

from html import escape
from math import ceil, floor, log10

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 390, 700, 44, 26


def draw(bars: dict[str, float]) -> str:
    """An SVG image. It has its own background, so it reads on a dark page too."""
    low, high = floor(log10(min(1, *bars.values()))), ceil(log10(max(10, *bars.values())))
    bottom = TOP + LINE * len(bars)

    def x(times: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (log10(times) - low) / (high - low), 1)

    def text(left: float, top: float, words: str, style: str) -> str:
        return f'<text x="{left}" y="{top}" {style}>{escape(words)}</text>'

    parts = [
        f'<rect width="{WIDTH}" height="{bottom + 30}" rx="6" fill="#fff"/>',
        text(16, 26, "How many times faster ruleforge is", 'font-size="15" font-weight="bold"'),
    ]
    for times in (10**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x(times)} {TOP - 4}V{bottom}" stroke="#d0d7de"/>')
        parts.append(
            text(x(times), bottom + 18, f"{times}×", 'text-anchor="middle" fill="#57606a"')
        )
    for place, (title, times) in enumerate(bars.items()):
        top, figure = TOP + LINE * place, f"{times:.{0 if times >= 10 else 1}f}×"
        parts.append(text(LEFT - 10, top + 15, title, 'text-anchor="end"'))
        parts.append(f'<path d="M{x(1)} {top + 2}H{x(times)}v17H{x(1)}z" fill="#2f6fb3"/>')
        parts.append(text(x(max(times, 1)) + 6, top + 15, figure, 'font-weight="bold"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
            f'width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#1f2328">',
            *parts,
            "</svg>\n",
        ]
    )
