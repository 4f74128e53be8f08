"""``pocl.ledblink``."""

from dataclasses import replace
from typing import Any

import numpy as np
from amaranth import Module, Signal

from ..arguments import Constant, Input
from ..definition import kernel
from ..interface import Pin
from ..streams import first_lanes
from . import pocl

LEDS = 32


def _setting(name: str) -> Any:
    # The bounds keep verify's launches short.
    return replace(Input(name, np.int32, 1), bounds=(-1, 4))


@kernel(
    _setting("input1"),
    _setting("input2"),
    Pin("leds", LEDS),
    Constant("ticks_per_us", 250, range(1, 2**12 + 1)),
    name="pocl.ledblink",
    version=pocl.VERSION,
    lanes=1,
    constraints=[f"n <= {LEDS}"],
    watchdog=2**44,
    reference=lambda: (),
    draw=lambda length: {"n": length % (LEDS + 1)},
    small={"ticks_per_us": 2},
    notes="Upstream only logs. Here the first `n` of 32 pins are on, then off, for `input1[0]` "
    "microseconds each, `input2[0]` times. Values below 1 mean no blink.",
)
def ledblink(m: Module, input1: Any, input2: Any, leds: Any, n: Any, ticks_per_us: int) -> None:
    """Blink LEDs."""
    # The launch lasts for as long as the two settings are left in their streams.
    interval, blinks = input1.p.data[0], input2.p.data[0]
    ticks, microseconds, phase = Signal(range(ticks_per_us)), Signal(31), Signal(32)
    with m.If(input1.valid & input2.valid):
        with m.If((interval <= 0) | (phase[1:] >= blinks)):
            m.d.comb += [input1.ready.eq(1), input2.ready.eq(1)]
        with m.Else():
            m.d.sync += [
                ticks.eq(ticks + 1),
                leds.eq(first_lanes(n[:6], LEDS) & (~phase[0]).replicate(LEDS)),
            ]
            with m.If(ticks == ticks_per_us - 1):
                m.d.sync += [ticks.eq(0), microseconds.eq(microseconds + 1)]
                with m.If(microseconds + 1 == interval):
                    m.d.sync += [microseconds.eq(0), phase.eq(phase + 1)]
