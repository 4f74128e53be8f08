"""The picture of a profile."""

import itertools
from pathlib import Path
from typing import Any

from accel_sim.probing import BusRecord

from .. import plotting
from .report import LABELS, KernelProfile

STEPS = 256
_MOVING, _COMPUTING, _READS, _WRITES = "#595959", "#c8c8c8", "#1170aa", "#fc7d0b"


def plot_profile(profile: KernelProfile, path: Path) -> None:
    count = len(profile.buses)
    with plotting.figure(path, 8.5, 2 + 1.1 * count) as figure:
        figure.suptitle(f"{profile.title}\n{profile.verdict}", x=0.01, ha="left", fontsize=11)
        summary, *rows = figure.subplots(count + 1, squeeze=False, height_ratios=[1] + [3] * count)[
            :, 0
        ]
        _draw_spent(summary, profile)
        for axes, bus in zip(rows, profile.buses, strict=True):
            _draw_bus(axes, bus, profile.cycles)
            axes.tick_params(labelbottom=axes is rows[-1])
            axes.set_xlabel("cycle" * (axes is rows[-1]))


def _draw_spent(axes: Any, profile: KernelProfile) -> None:
    starts = itertools.accumulate(profile.spent, initial=0)
    colours = (_MOVING, _COMPUTING, _READS, _WRITES)
    for label, cycles, start, colour in zip(LABELS, profile.spent, starts, colours, strict=False):
        share = cycles / max(1, profile.cycles)
        axes.barh(0, cycles, left=start, color=colour, label=f"{label} {share:.0%}")
    axes.set_xlim(0, max(1, profile.cycles))
    axes.axis("off")
    axes.legend(ncols=4, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, fontsize=9)


def _draw_bus(axes: Any, bus: BusRecord, cycles: int) -> None:
    edges, rates = bus.bandwidth(STEPS)
    full = bus.port.word_bytes
    axes.stairs(rates, edges, fill=True, color=_WRITES if bus.writes else _READS)
    axes.axhline(full, color="0.5", linestyle="--", linewidth=0.8)
    axes.set(xlim=(0, max(1, cycles)), ylim=(0, 1.08 * full), yticks=[0, full // 2, full])
    axes.set_ylabel("bytes/cycle", fontsize=9)
    axes.set_title(f"{bus.name}: {bus.bytes:,} bytes", loc="left", fontsize=9, pad=3)
    axes.xaxis.set_major_formatter("{x:,.0f}")
