"""What a benchmark gives: tables, targets and charts, and how they get into the manual."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    value: float
    limit: float
    is_floor: bool = False

    def is_met(self) -> bool:
        return self.value >= self.limit if self.is_floor else self.value <= self.limit

    def __str__(self) -> str:
        return f"{self.value:.{0 if isinstance(self.value, int) else 2}f}; at {'least' if self.is_floor else 'most'} {self.limit:g}{'' if self.is_met() else ', **missed**'}"


Row = list[str | Target]


@dataclass
class Table:
    name: str
    heading: list[str]
    rows: list[Row]
    charts: dict[str, str] = field(default_factory=dict)

    def is_met(self) -> bool:
        return all(cell.is_met() for row in self.rows for cell in row if isinstance(cell, Target))

    def __str__(self) -> str:
        def line(cells: Sequence[object]) -> str:
            return f"| {' | '.join(map(str, cells))} |"

        return "\n".join([line(self.heading), "|" + "---|" * len(self.heading), *map(line, self.rows)])

    def write_into(self, page: Path) -> None:
        """Takes the place of the table that follows the comment with its name."""
        mark = f"<!-- bench: {self.name} -->\n"
        text, found = re.subn(rf"{mark}(\|.*\n)*", lambda _: f"{mark}{self}\n", page.read_text())
        assert found == 1, f"{page} has no place for the table {self.name}"
        page.write_text(text)
        for name, chart in self.charts.items():
            page.with_name(name).write_text(chart)


def duration(seconds: float) -> str:
    return f"{seconds:,.2f} s" if seconds >= 1 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def bar_chart(title: str, seconds: dict[str, float], ours: str) -> str:
    width, left, widest, step = 720, 230, 410, 28
    height = 48 + step * len(seconds)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="14" fill="#222">',
             f'<rect width="{width}" height="{height}" fill="#fff"/>', f'<text x="10" y="24" font-weight="bold">{title}</text>']
    for place, (label, taken) in enumerate(sorted(seconds.items(), key=lambda bar: bar[1])):
        top, length = 40 + step * place, round(widest * taken / max(seconds.values()))
        parts += [f'<text x="{left - 8}" y="{top + 15}" text-anchor="end">{label}</text>',
                  f'<rect x="{left}" y="{top}" width="{length}" height="20" fill="{"#1a7f5a" if label == ours else "#9aa4ae"}"/>',
                  f'<text x="{left + length + 6}" y="{top + 15}">{duration(taken)}</text>']
    return "\n".join([*parts, "</svg>\n"])
