"""Intel's ``block_motion_estimate_intel``."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, signed
from amaranth.lib import data, stream

from ..arguments import Image, Input, Output, Scalar
from ..calls import Array
from ..definition import kernel
from ..errors import ArgumentError
from ..interface import Constraint
from ..natural import with_axes
from ..parts.block_matching import MAX_RADIUS, BlockMatcher
from ..parts.flow import if_used, link, repeated, spread
from ..parts.loops import Loops, Setup
from ..parts.pipeline import Steps, stage
from ..parts.strided import clamped_read
from ..patterns import saturate
from ..streams import Fifo
from .motion_reference import RADII, estimate

_PREDICTORS = "prediction_motion_vector_buffer"
_MACROBLOCKS = ("(height + 15) // 16", "(width + 15) // 16")
_BLOCKS = tuple(f"{side} * max(1, 2 * (accelerator % 256))" for side in _MACROBLOCKS)
_DESCRIPTOR = [
    "accelerator % 256 <= 2 and accelerator // 256 % 256 <= 2 and accelerator // 65536 % 256 <= 1",
    " or ".join(f"accelerator // 16777216 == {path}" for path in RADII),
]
_SHIFT = data.StructLayout({"x": signed(14), "y": signed(14)})
"""A predictor, in whole pixels."""
_COORDINATE = signed(17)


def _call(
    plain: Callable[..., Any],
    accelerator: Any,
    src_image: Array,
    ref_image: Array,
    predictors: Array | None = None,
) -> tuple[Array, Array]:
    if isinstance(accelerator, tuple):
        if len(accelerator) != 4 or not all(each in range(256) for each in accelerator):
            raise ArgumentError(f"the descriptor is {accelerator}, but must be four small numbers")
        accelerator = int.from_bytes(bytes(accelerator), "little")
    height, width = with_axes(src_image, "src_image", "height, width").shape
    return plain(accelerator, src_image, ref_image, predictors, width=width, height=height)


def _draw(random: np.random.Generator, length: int) -> dict[str, int]:
    path = int(random.choice(list(RADII), p=[0.6, 0.3, 0.1]))
    fields = [*(int(each) for each in random.integers([3, 3, 2])), path]
    drawn = {"accelerator": int.from_bytes(bytes(fields), "little")}
    most = 16 if path == 5 or length < 100 else 24 if length < 1000 else 50
    for side, axis in (("width", "x"), ("height", "y")):
        size, origin = (
            int(random.integers(min(most, 2 * length))) + 1,
            int(random.choice([0, 3, 20])),
        )
        drawn |= {side: size, f"origin_{axis}": origin}
        for image in ("src_image", "ref_image"):
            drawn[f"{image}_{side}"] = origin + size + int(random.choice([0, 1, 25]))
    return drawn


def _shifts(m: Module, predictors: Any, given: Any) -> Any:
    def whole_pixels(m: Module, p: Any) -> dict[str, Any]:
        x, y = (Mux(given, (each + Mux(each < 0, 3, 0)).shift_right(2), 0) for each in p.data)
        return {"x": x, "y": y}

    sink = stream.Signature(_SHIFT).create()
    return stage(m, "shifts", whole_pixels, [if_used(m, predictors, given)], sink)


def _fetch(
    m: Module, matcher: BlockMatcher, shifts: Any, grid: dict[str, Any], start: Any, io: Any
) -> None:
    """Read each macroblock, and the window around its predicted place."""

    def rows(name: str, count: Any, left: Any, above: Any) -> tuple[Loops, Any, Any]:
        at = Loops(m, f"{name}_at", start, **grid, row=count)
        x = at.linear(io["origin_x"] - left, _COORDINATE, x=16)
        return at, x, at.linear(io["origin_y"] - above, _COORDINATE, y=16, row=1)

    def read(name: str, corners: Any, sink: Any) -> None:
        size = (io[f"{name}_width"][:15], io[f"{name}_height"][:15])
        link(m, clamped_read(m, name, io[name], corners, size=size, columns=len(sink.p) // 8), sink)

    at, x, y = rows("source", 16, 0, 0)
    read(
        "src_image", stage(m, "source_corners", lambda m, _: {"x": x, "y": y}, [at]), matcher.source
    )
    height = 18 + 2 * matcher.radius_y
    at, left, top = rows("window", height, MAX_RADIUS[0] + 1, matcher.radius_y + 1)
    corners = stage(
        m,
        "window_corners",
        lambda m, _, shift: {"x": left + shift.x, "y": top + shift.y},
        [at, repeated(m, shifts, at.last["row"])],
    )
    read("ref_image", corners, matcher.reference)


@kernel(
    replace(Scalar("accelerator", np.uint32, type_name="accelerator_intel_t"), form="accelerator"),
    Image("src_image"),
    Image("ref_image"),
    Input(_PREDICTORS, np.int16, (*_MACROBLOCKS, 2), optional=True, type_name="short2*"),
    Output("motion_vector_buffer", np.int16, (*_BLOCKS, 2), commanded=True, type_name="short2*"),
    Output("residuals", np.uint16, _BLOCKS, optional=True, commanded=True),
    name="block_motion_estimate_intel",
    global_size=("width", "height"),
    global_offset="origin",
    constraints=[
        *(Constraint(rule, "each byte is a field of the descriptor") for rule in _DESCRIPTOR),
        "width >= 1 and height >= 1",
        *(
            Constraint(f"origin_{axis} + {side} <= {image}_{side}", "the region leaves the image")
            for image in ("src_image", "ref_image")
            for axis, side in (("x", "width"), ("y", "height"))
        ),
    ],
    lanes={
        "src_image": "min(16, bus_width // 8)",
        "ref_image": "bus_width // 8",
        _PREDICTORS: 2,
        "motion_vector_buffer": 2,
        "residuals": 1,
    },
    reference=estimate,
    call=_call,
    draw=_draw,
    notes="Intel leaves the search open. Ours is described below.",
)
def motion(
    m: Module, accelerator: Any, motion_vector_buffer: Any, residuals: Any, **io: Any
) -> None:
    """The best match in one image of each block of another: a vector and a cost."""
    m.submodules.matcher = matcher = BlockMatcher()
    splits, refinements, haar, path = (accelerator.word_select(field, 8) for field in range(4))
    m.d.sync += [matcher.splits.eq(splits), matcher.refinements.eq(refinements)]
    m.d.sync += matcher.haar.eq(haar)
    for code, (x, y) in RADII.items():
        with m.If(path == code):
            m.d.sync += [matcher.radius_x.eq(x), matcher.radius_y.eq(y)]
    setup = Setup(m)
    blocks = setup.value(1 << splits[:2])[:3]
    pitch = setup.product((io["width"] + 15)[4:], blocks)
    band = setup.product(pitch, blocks)
    grid = {"y": (io["height"], 16), "x": (io["width"], 16)}

    shifts = _shifts(m, io[_PREDICTORS], io[f"{_PREDICTORS}_given"][0])
    m.submodules.early = early = Fifo(_SHIFT, depth=4)
    m.submodules.late = late = Fifo(_SHIFT, depth=16)
    both = {"x": shifts.p.x, "y": shifts.p.y}
    spread(m, shifts, (early.i, both), (late.i, both))
    _fetch(m, matcher, early.o, grid, setup.done, io)

    rows = Loops(m, "rows", setup.done, **grid, j=blocks)
    first = rows.linear(y=band, x=blocks, j=pitch)
    spread(
        m,
        rows,
        (motion_vector_buffer.request, {"start": 2 * first, "last": rows.final}),
        (residuals.request, {"start": first, "last": rows.final}),
    )
    at = Loops(m, "blocks", setup.done, **grid, j=blocks, i=blocks)
    tile = at.linear(0, 4, j=16 >> matcher.splits, i=4 >> matcher.splits)

    def report(m: Module, _: Any, matches: Any, shift: Any) -> Steps:
        match, shift, last = yield matches[tile], shift, at.last["i"]
        vector = [saturate(4 * shift[axis] + match.vector[axis], signed(16)) for axis in "xy"]
        return {"vector": Cat(vector), "cost": match.cost, "last": last}

    sources = [at, *(repeated(m, each, at.ends("j")) for each in (matcher.o, late.o))]
    found = stage(m, "report", report, sources)
    flags = {"keep": -1, "last": found.p.last}
    spread(
        m,
        found,
        (motion_vector_buffer.data, {"data": found.p.vector} | flags),
        (residuals.data, {"data": found.p.cost} | flags),
    )
