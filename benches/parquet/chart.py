"""Draws speed-ups as bars, a panel for each task."""

import math

LABELS, PANEL, GAP, TOP, ROW = 120, 280, 30, 56, 22


def draw(speedups: dict[str, dict[str, float]]) -> str:
    """`speedups` has, by task and workload, how many times as fast as the best peer Lakebed is."""
    workloads = list(next(iter(speedups.values())))
    scale = (PANEL - 40) / math.ceil(max(max(it.values()) for it in speedups.values()))
    width, bottom = LABELS + len(speedups) * (PANEL + GAP), TOP + ROW * len(workloads)
    shapes = [
        f'<rect width="{width}" height="{bottom + 26}" fill="white"/>',
        text(10, 20, "Lakebed's speed on one core, as a multiple of the fastest peer's", bold=True),
        *(text(10, TOP + ROW * row + 14, name) for row, name in enumerate(workloads)),
    ]
    for panel, (task, ratios) in enumerate(speedups.items()):
        left = LABELS + panel * (PANEL + GAP)
        shapes.append(text(left, TOP - 10, task, bold=True))
        for row, ratio in enumerate(ratios.values()):
            top, length, fill = (
                TOP + ROW * row,
                ratio * scale,
                "#2a7f9e" if ratio >= 1 else "#c8553d",
            )
            shapes += [
                f'<rect x="{left}" y="{top + 2}" width="{length:.0f}" height="16" fill="{fill}"/>',
                text(left + max(length, scale) + 5, top + 14, f"{ratio:.2f}"),
            ]
        shapes += [
            f'<path d="M{left + scale:.0f} {TOP}V{bottom + 4}" stroke="#222"/>',
            text(left + scale - 34, bottom + 18, "fastest peer"),
        ]
    size = f'width="{width}" height="{bottom + 26}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])


def text(x: float, y: float, words: str, bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{weight}>{words}</text>'
