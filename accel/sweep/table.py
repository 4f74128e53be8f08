"""A sweep's points as rows, and the best among them."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import files
from .grid import Point

_FIGURES = ("cycles", "bytes", "luts", "flip_flops", "block_rams", "dsps", "fmax_mhz")


def axes(points: Sequence[Point]) -> tuple[str | None, str]:
    """What is paid and what it buys: LUTs or else the first constant that varies, and time."""
    varied = [name for name in points[0].constants if len({p.constants[name] for p in points}) > 1]
    cost = "luts" if any(each.luts for each in points) else next(iter(varied), None)
    return cost, "microseconds" if any(each.microseconds for each in points) else "cycles"


def places(points: Sequence[Point]) -> list[tuple[Any, Any, Point]]:
    """Each measured point after its cost and time, cheapest first."""
    cost, time = axes(points)
    found = [
        (p.luts if cost == "luts" else p.constants.get(cost or "", 0), getattr(p, time), p)
        for p in points
        if not p.error
    ]
    return sorted((each for each in found if None not in each[:2]), key=lambda each: each[:2])


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """The points that no other with the same memory beats in cost or time without losing in one."""
    best: dict[str, tuple[Any, Any]] = {}
    front = []
    for cost, time, point in places(points):
        last = best.get(point.memory)
        if last is None or time < last[1] or (cost, time) == last:
            best[point.memory] = (cost, time)
            front.append(point)
    return front


def rows(points: Sequence[Point]) -> tuple[list[str], list[list[Any]]]:
    """The headings and the cells, without the columns that nothing filled."""
    front = set(map(id, pareto_front(points)))
    names = [*_FIGURES, "microseconds", "error"]
    names = [name for name in names if any(getattr(each, name) is not None for each in points)]
    cells = [
        [*p.constants.values(), p.memory, id(p) in front, *(getattr(p, name) for name in names)]
        for p in points
    ]
    return [*points[0].constants, "memory", "pareto", *names], cells


def write_csv(points: Sequence[Point], path: str | os.PathLike[str]) -> None:
    def cell(value: Any) -> Any:
        # A spreadsheet would take such a text for a formula.
        risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if risky else round(value, 3) if isinstance(value, float) else value

    headings, cells = rows(points)
    text = io.StringIO()
    csv.writer(text).writerows([headings, *([*map(cell, row)] for row in cells)])
    with files.replacing(Path(path)) as file:
        file.write(text.getvalue().encode())
