"""The picture of a sweep."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import plotting
from .grid import Point
from .table import axes, pareto_front, places

_TITLES = {"luts": "LUTs", "microseconds": "microseconds at the routed clock (projected)"}
_MOST_LABELS = 12
_LOG_RATIO = 8


def plot_front(points: Sequence[Point], path: str | os.PathLike[str], title: str = "") -> None:
    """Time against cost for each memory model. Points off the Pareto front are hollow."""
    (cost, time), placed = axes(points), places(points)
    front = set(map(id, pareto_front(points)))
    memories = list(dict.fromkeys(each.memory for each in points))
    with plotting.figure(Path(path), 7.5, 4.5) as figure:
        plot = figure.subplots()
        plot.set_title(title, loc="left", fontsize=11)
        if cost is None:
            bars = plot.barh([p.memory for *_, p in placed], [each[1] for each in placed])
            plot.bar_label(bars, fmt="{:,.0f}", padding=3)
            plot.set_xlabel(time)
            return
        for memory, marker in zip(memories, itertools.cycle("osD^v")):
            own = [each for each in placed if each[2].memory == memory]
            best = [each for each in own if id(each[2]) in front]
            (line,) = plot.plot(*_xy(best), marker=marker, label=memory, drawstyle="steps-post")
            plot.plot(*_xy(own), marker, color=line.get_color(), fillstyle="none")
        _label(plot, [each for each in placed if id(each[2]) in front], points, cost)
        _scale(plot.xaxis, plot.set_xscale, _xy(placed)[0], exact=cost != "luts")
        _scale(plot.yaxis, plot.set_yscale, _xy(placed)[1], exact=False)
        plot.set(xlabel=_TITLES.get(cost, cost), ylabel=_TITLES.get(time, time))
        plot.margins(0.12)
        plot.grid()
        figure.legend(title="memory", loc="outside right upper")


def _xy(placed: Sequence[tuple[Any, Any, Point]]) -> tuple[list[Any], list[Any]]:
    return [each[0] for each in placed], [each[1] for each in placed]


def _label(plot: Any, front: Sequence[Any], points: Sequence[Point], cost: str) -> None:
    """Each configuration once, at its slowest point, with what the axes do not already say."""
    varied = [n for n in points[0].constants if len({each.constants[n] for each in points}) > 1]
    labels = {
        (x, "\n".join(f"{name}={point.constants[name]}" for name in varied if name != cost)): y
        for x, y, point in front
    }
    for (x, text), y in labels.items() if len(labels) <= _MOST_LABELS else ():
        plot.annotate(text, (x, y), (5, 5), textcoords="offset points", fontsize=8)


def _scale(axis: Any, set_scale: Any, values: Sequence[Any], *, exact: bool) -> None:
    from matplotlib import ticker

    if values and 0 < _LOG_RATIO * min(values) <= max(values):
        set_scale("log")
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_minor_locator(ticker.NullLocator())
    if exact and len(set(values)) <= _MOST_LABELS:
        axis.set_ticks(sorted(set(values)))
    axis.set_major_formatter("{x:,.10g}")
