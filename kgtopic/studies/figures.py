"""A report's sections, tables and charts, which are laid out here and drawn by the template."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = (
    "#555555",
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#7b3294",
    "#a6761d",
)


@dataclass(frozen=True)
class Cell:
    """Text, with a colour from -1 (loss) to 1 (gain), and a remark shown on pointing at it."""

    text: str
    heat: float | None = None
    remark: str = ""
    is_best: bool = False

    @property
    def style(self) -> str:
        """The CSS of the cell's colour."""
        if self.heat is None:
            return ""
        hue = "0, 114, 178" if self.heat > 0 else "213, 94, 0"
        return f"background: rgba({hue}, {0.6 * min(abs(self.heat), 1):.2f})"


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first `text_columns` columns are text, and the rest figures."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    text_columns: int = 1
    is_folded: bool = False
    kind: str = "table"

    @property
    def cells(self) -> list[list[Cell]]:
        """The rows, with plain text made into cells."""
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]


@dataclass(frozen=True)
class Series:
    """A named line. A value of `None` leaves a point out; `bands` are (low, high) intervals."""

    name: str
    values: Sequence[float | None]
    bands: Sequence[tuple[float, float] | None] = ()


@dataclass(frozen=True)
class Chart:
    """Lines over named steps."""

    caption: str
    steps: Sequence[str]
    series: Sequence[Series]
    y_label: str
    x_label: str = ""
    # Names that keep the colours they have in another chart.
    colour_order: Sequence[str] = ()
    kind: str = "chart"

    def layout(self) -> dict[str, Any]:
        """Coordinates in a picture of 380 by 230."""
        values = [v for s in self.series for v in s.values if v is not None]
        values += [v for s in self.series for band in s.bands if band for v in band]
        ticks = _ticks(min(values, default=0), max(values, default=1))
        xs = [round(52 + 312 * (at + 0.5) / len(self.steps), 1) for at in range(len(self.steps))]

        def y_of(value: float) -> float:
            return round(190 - 180 * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

        lines: list[dict[str, Any]] = []
        order = [*self.colour_order, *(series.name for series in self.series)]
        for series in self.series:
            at = order.index(series.name)
            known = [
                (x, v, s)
                for x, v, s in zip(xs, series.values, self.steps, strict=True)
                if v is not None
            ]
            bands = [(x, band) for x, band in zip(xs, series.bands, strict=False) if band]
            edge = [(x, y_of(b[0])) for x, b in bands] + [(x, y_of(b[1])) for x, b in bands[::-1]]
            # A solid line would hide an equal one below it.
            earlier = self.series[: len(lines)]
            hides = sum(_overlap(series.values, other.values) for other in earlier)
            lines.append(
                {
                    "name": series.name,
                    "colour": COLOURS[at % len(COLOURS)],
                    "dashes": f"5 {5 * hides or 3}" if hides or at >= len(COLOURS) else "none",
                    "path": " ".join(f"{x},{y_of(v)}" for x, v, _ in known),
                    "band": " ".join(f"{x},{y}" for x, y in edge),
                    "points": [
                        (x, y_of(v), f"{series.name}, {step}: {v:.3g}") for x, v, step in known
                    ],
                }
            )
        every = math.ceil(sum(len(step) + 2 for step in self.steps) / 52)
        return {
            "lines": lines,
            "x_ticks": list(zip(xs, self.steps, strict=True))[:: max(every, 1)],
            "y_ticks": [(y_of(tick), f"{round(tick, 9) + 0:g}") for tick in ticks],
        }


@dataclass(frozen=True)
class Branch:
    """A node of a tree, with a count, and the nodes below it."""

    name: str
    size: int
    children: Sequence[Branch] = ()


@dataclass(frozen=True)
class Tree:
    """The first of `root_count` roots, one node on a line, each with a bar for its size."""

    caption: str
    roots: Sequence[Branch]
    root_count: int
    kind: str = "tree"

    def layout(self) -> list[dict[str, Any]]:
        """Each node's place in a picture 380 wide, and the height of the node above it."""
        nodes: list[dict[str, Any]] = []
        largest = math.log1p(max(root.size for root in self.roots)) or 1
        for root in self.roots:
            top = 12 + 16 * len(nodes)
            for level, node in [(0, root), *((1, child) for child in root.children)]:
                name, room = node.name.replace("_", " "), 40 - 3 * level
                nodes.append(
                    {
                        "name": name,
                        "label": name if len(name) <= room else f"{name[: room - 1]}…",
                        "size": f"{node.size:,}",
                        "bar": round(70 * math.log1p(node.size) / largest, 1),
                        "x": 20 + 18 * level,
                        "y": 12 + 16 * len(nodes),
                        "from": top if level else 0,
                    }
                )
        return nodes


Figure = Table | Chart | Tree


@dataclass(frozen=True)
class Section:
    """A heading, a few words on how to read it, and figures.

    The command prints the first table of the first section, and of any that `is_printed`.
    """

    title: str
    text: str
    figures: Sequence[Figure] = field(default_factory=list)
    is_printed: bool = False


def _overlap(values: Sequence[float | None], others: Sequence[float | None]) -> bool:
    is_same = [a is not None and a == b for a, b in zip(values, others, strict=True)]
    return any(map(all, pairwise(is_same)))


def _ticks(low: float, high: float) -> list[float]:
    span = high - low or max(abs(high), 1) / 10
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [step * tick for tick in range(first - (first == last), last + 1)]
