"""The kernels on pipes. Those for edges are the buffer kernels' datapaths behind other ports."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from amaranth import Module

from ..arguments import Input, Output
from ..calls import Array
from ..definition import ByName, Definition, kernel
from ..interface import Argument, Interface
from ..parts.flow import link, through
from ..parts.gradients import Gaussian
from ..parts.rows import Pack, Rows
from ..pipes import PipeIn, PipeOut, as_pipe
from ..streams import beat_of, fork
from . import edges, pocl

PACKET_BYTES = 64
_PLANE = ("height", "width")
_OPTIONS = {"version": pocl.VERSION, "watchdog": 2000}
"""They never compute for long, so a stall is soon known for one."""


def _draw_plane(random: np.random.Generator, length: int) -> dict[str, int]:
    width = PACKET_BYTES * int(random.integers(1, 3))
    return {"width": width, "height": 1 + min(length // width, int(random.integers(40)))}


def _draw_packets(length: int) -> dict[str, int]:
    return {"n": (length + PACKET_BYTES // 2) // PACKET_BYTES * PACKET_BYTES}


def _on_pipes(definition: Definition, name: str) -> Definition:
    """The same datapath and reference, on images of whole packets. ``input`` becomes ``in``."""

    def member(each: Any) -> Any:
        if not (isinstance(each, Argument) and each.is_buffer):
            return each
        plane = replace(each, name="in" if each.name == "input" else each.name, shape=_PLANE)
        return as_pipe(plane, PACKET_BYTES // each.element.itemsize)

    def build(m: Module, interface: Interface, io: Mapping[str, Any]) -> None:
        definition.build(m, interface, {**io, **({"input": io["in"]} if "in" in io else {})})

    def reference(**given: Any) -> Any:
        assert definition.reference is not None
        return definition.reference({"input": given.get("in"), **given})

    return replace(
        definition,
        name=name,
        members=tuple(map(member, definition.members)),
        build=build,
        reference=ByName(reference),
        global_size=("width", "height"),
        constraints=[*definition.constraints, f"width % {PACKET_BYTES} == 0"],
        pattern="custom",
        global_offset="none",
        draw=_draw_plane,
        small={
            key: 128 if key == "max_width" else value for key, value in definition.small.items()
        },
        **_OPTIONS,
    )


def gaussian_reference(input: Array) -> Array:
    padded = np.pad(input, 1, "edge").astype(np.uint16)
    for _ in range(2):
        padded = padded[1:] + padded[:-1]
        padded = padded[:, 1:] + padded[:, :-1]
    return (padded >> 4).astype(np.uint8)


@kernel(
    Input("input", np.uint8, _PLANE),
    Output("out", np.uint8, _PLANE),
    *edges.CONSTANTS,
    reference=gaussian_reference,
    notes="The sum is shifted right by 4, truncating. Edge pixels repeat outward.",
    **edges.options(8),
)
def _gaussian(m: Module, input: Any, out: Any, width: Any, height: Any, max_width: int) -> None:
    """Blur an image with weights (1, 2, 1) by (1, 2, 1)."""
    beat = beat_of(input)
    rows = Rows(beat).attach(m, "rows", input, width, height)
    blurred = Gaussian(lanes=beat.lanes, max_width=max_width).attach(m, "blur", rows, width, height)
    link(m, through(m, "pack", Pack(beat), blurred), out)


def _copy(
    name: str, summary: str, source: Argument, target: Argument, **options: Any
) -> Definition:
    def datapath(m: Module, **streams: Any) -> None:
        link(m, streams[source.name], streams[target.name])

    def reference(**given: Any) -> Array:
        return given[source.name].astype(target.element)

    options |= {"name": name, "summary": summary, "reference": reference, **_OPTIONS}
    return kernel(source, target, **options)(datapath)


def _bytes(declare: Any, name: str) -> Argument:
    return declare(name, np.uint8, packet=PACKET_BYTES)


@kernel(
    _bytes(PipeIn, "in"),
    _bytes(PipeOut, "out0"),
    _bytes(PipeOut, "out1"),
    name="pocl.broadcast.1to2.p512",
    free_running=True,
    lanes=PACKET_BYTES,
    reference=lambda **given: (given["in"].copy(), given["in"].copy()),
    notes="On pipes it completes at once, and forwards until its input is released or reused.",
    **_OPTIONS,
)
def _broadcast(m: Module, out0: Any, out1: Any, **streams: Any) -> None:
    """Copy each packet to two pipes."""
    source = streams["in"]
    m.d.comb += [out0.p.eq(source.p), out1.p.eq(source.p)]
    m.d.comb += source.ready.eq(fork(m, source.valid, [out0, out1]))


_PACKETS = {"constraints": [f"n % {PACKET_BYTES} == 0"], "draw": _draw_packets}
_WORDS = {
    "lanes": 1,
    "notes": "Upstream leaves it undefined. Called alone, the stream is an array.",
}
PIPED = [
    _copy(
        "pocl.streamout.i32",
        "Send words to the device's external output.",
        Input("output", np.int32),
        PipeOut("stream", np.int32, external=True),
        **_WORDS,
    ),
    _copy(
        "pocl.streamin.i32",
        "Store words from the device's external input.",
        PipeIn("stream", np.int32, external=True),
        Output("output", np.int32),
        **_WORDS,
    ),
    _copy(
        "pocl.stream.mm2s.p512",
        "Send a buffer into a pipe.",
        Input("in", np.uint8, type_name="char*"),
        _bytes(PipeOut, "out"),
        **_PACKETS,
    ),
    _copy(
        "pocl.stream.s2mm.p512",
        "Store what comes from a pipe.",
        _bytes(PipeIn, "in"),
        Output("out", np.uint8, type_name="char*"),
        **_PACKETS,
    ),
    _broadcast,
    _on_pipes(edges.sobel, "pocl.sobel3x3.p512"),
    _on_pipes(edges.phase, "pocl.phase.p512"),
    _on_pipes(edges.magnitude, "pocl.magnitude.p512"),
    _on_pipes(edges.suppress, "pocl.oriented.nonmaxsuppression.p512"),
    _on_pipes(_gaussian, "pocl.gaussian3x3.p512"),
]
