"""Picking pixels out of rows as they stream by, at places that never move far back."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream

from ..axi import fired
from ..streams import beat_of, join, window
from . import float32
from .pipeline import Steps, named

FRACTION_BITS = 12
SIDE_BITS = 16


def source_coordinate(m: Module, index: Any, scale: Any) -> Steps:
    """``(index + 0.5) * scale - 0.5`` in float32, then in fixed point, rounded down and clamped."""
    value = yield (yield from float32.from_integer(m, Cat(1, index[:SIDE_BITS]), fraction_bits=1))
    value = yield (yield from float32.multiply(m, value, scale))
    value = yield (yield from float32.add(m, value, float32.constant(-0.5)))
    width = SIDE_BITS + FRACTION_BITS
    return (yield (yield from float32.to_unsigned(m, value, width, fraction_bits=FRACTION_BITS)))


def pick(parent: Module, rows: Sequence[Any], groups: Any, length: Any, *, pairs: bool) -> Any:
    """For each of ``groups``, the elements at its ``places`` in each of ``rows``.

    ``rows`` are streams, in step, of rows of ``length`` elements; a group that ``ends_row`` moves
    on to the next. A place may lie up to a beat before any earlier one of its row. With ``pairs``
    none may, and the element before each place comes too. An output has ``picked[row][lane]`` and
    the ``group``. Each group and each beat takes a cycle.
    """
    m = parent.submodules.pick = Module()
    beat, places = beat_of(rows[0]), list(groups.p.places)
    width, lane_bits, taps = beat.element.width, beat.lanes.bit_length() - 1, 1 + pairs
    shape = data.ArrayLayout(data.ArrayLayout(taps * width, len(places)), len(rows))
    o = stream.Signature(data.StructLayout({"picked": shape, "group": groups.p.shape()})).create()

    index, final = (Signal(len(places[0]) - lane_bits, name=name) for name in ("index", "final"))
    skipping, moving_on = Signal(), Signal()
    m.d.sync += final.eq((length - 1)[lane_bits:])
    present = join(m, rows, moving_on)
    working = named(m, present & groups.valid & ~skipping & (~o.valid | o.ready), "working")
    complete = named(m, Cat(place[lane_bits:] <= index for place in places).all(), "complete")
    m.d.comb += [groups.ready.eq(working & complete), moving_on.eq(skipping | working & ~complete)]
    with m.If(o.ready):
        m.d.sync += o.valid.eq(0)
    with m.If(groups.ready):
        m.d.sync += [o.valid.eq(1), o.p.group.eq(groups.p), skipping.eq(groups.p.ends_row)]
    with m.If(present & moving_on):
        m.d.sync += index.eq(index + 1)
        with m.If(index == final):
            m.d.sync += [index.eq(0), skipping.eq(0)]

    for row, picked in zip(rows, o.p.picked, strict=True):
        current = row.p.data.as_value()
        previous = Signal(width if pairs else len(current), reset_less=True)
        with m.If(fired(row)):
            m.d.sync += previous.eq(current[-len(previous) :])
        for place, target in zip(places, picked, strict=True):
            here, just_passed = place[lane_bits:] == index, place[lane_bits:] + 1 == index
            start = place[:lane_bits] if pairs else Cat(place[:lane_bits], here)
            elements = window(m, Cat(previous, current), start, width, taps)
            with m.If(working & (here if pairs else here | just_passed)):
                m.d.sync += target.eq(elements)
    return o
