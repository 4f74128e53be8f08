"""Edge detection: Sobel, magnitude, phase, non-maximum suppression, and Canny made of them."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, unsigned

from ..arguments import Constant, Input, Output, Scalar
from ..calls import Array
from ..definition import kernel
from ..interface import Constraint
from ..parts import gradients
from ..parts.flow import link, through
from ..parts.gradients import DIRECTION_STARTS, GRADIENT, NEIGHBOURS, STRONG, WEAK, Sobel, Suppress
from ..parts.pipeline import Steps, each_lane, together
from ..parts.rows import Pack, Rows
from ..patterns import elementwise
from ..streams import beat_of, fork
from . import pocl

_PLANE = ("height", "width")
_BYTES, _SHORTS = pocl.BYTES, "unsigned short*"
_GRADIENTS = [Input(name, np.int16, type_name=_SHORTS) for name in ("in_x", "in_y")]
_THRESHOLDS = [
    Scalar(name, np.uint16, type_name="unsigned short", sizes=(2, 4))
    for name in ("threshold_lower", "threshold_upper")
]
CONSTANTS = [pocl.lanes(16), Constant("max_width", 8192, range(1, 2**16 + 1))]


def _draw(random: np.random.Generator, length: int, max_width: int) -> dict[str, int]:
    width = min(max_width, max(1, length // int(random.choice([1, 1, 2, 3, 7, length]))))
    lower, upper = random.choice([0, 3, 200, 800, 65535], 2, p=[0.3, 0.2, 0.2, 0.2, 0.1])
    sizes = {"width": width, "height": length // width + int(random.integers(3))}
    return sizes | {"threshold_lower": lower, "threshold_upper": upper}


def options(bits: int) -> dict[str, Any]:
    return {
        "version": pocl.VERSION,
        "global_size": ("width", "height"),
        "lanes": f"min(lanes, bus_width // {bits})",
        "constraints": [
            "width >= 1 and height >= 1",
            Constraint("width <= max_width", "build the kernel with a larger max_width"),
        ],
        "draw": _draw,
        "small": {"lanes": 4, "max_width": 64},
    }


def sobel_reference(input: Array) -> tuple[Array, Array]:
    padded = np.pad(input, 1, "edge").astype(np.int16)
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    across, down = across[1:] + across[:-1], down[:, 1:] + down[:, :-1]
    return across[1:] + across[:-1], down[:, 1:] + down[:, :-1]


def magnitude_reference(in_x: Array, in_y: Array) -> Array:
    total = np.abs(in_x)
    total += np.abs(in_y)
    return total.view(np.uint16)


def phase_reference(in_x: Array, in_y: Array) -> Array:
    angle = np.arctan2(in_y, in_x, dtype=np.float64)
    angle *= 127.5 / np.pi
    angle += 128
    return angle.astype(np.uint8)


def suppress_reference(
    magnitude: Array, phase: Array, threshold_lower: int, threshold_upper: int
) -> Array:
    (height, width), padded = magnitude.shape, np.pad(magnitude, 1, "edge")
    survives = magnitude > threshold_lower
    for direction, (dy, dx) in enumerate(NEIGHBOURS):
        start, stop = DIRECTION_STARTS[direction - 1], DIRECTION_STARTS[direction]
        elsewhere = (phase - start) & 127 >= (stop - start) % 128
        ahead, behind = (padded[1 + s * dy :, 1 + s * dx :][:height, :width] for s in (1, -1))
        survives &= elsewhere | (magnitude >= np.maximum(ahead, behind))
    levels = (magnitude > threshold_upper) * np.uint8(STRONG - WEAK) + np.uint8(WEAK)
    return levels * survives


def canny_reference(input: Array, threshold_lower: int, threshold_upper: int) -> Array:
    x, y = sobel_reference(input)
    planes = magnitude_reference(x, y), phase_reference(x, y)
    return suppress_reference(*planes, threshold_lower, threshold_upper)


def _rows(m: Module, source: Any, size: tuple[Any, Any]) -> Any:
    return Rows(beat_of(source)).attach(m, "rows", source, *size)


def _packed(m: Module, source: Any) -> Any:
    return through(m, "pack", Pack(beat_of(source)), source)


def _sobel(m: Module, pixels: Any, size: tuple[Any, Any], max_width: int) -> Any:
    part = Sobel(lanes=beat_of(pixels).lanes, max_width=max_width)
    return part.attach(m, "sobel", _rows(m, pixels, size), *size)


def _suppress(m: Module, source: Any, size: tuple[Any, Any], max_width: int, *limits: Any) -> Any:
    beat = beat_of(source)
    part = Suppress(*limits, bits=beat.element.width - 2, lanes=beat.lanes, max_width=max_width)
    return _packed(m, part.attach(m, "suppress", source, *size))


@kernel(
    Input("input", np.uint8, _PLANE, type_name=_BYTES),
    Output("sobel_x", np.int16, _PLANE, type_name=_SHORTS),
    Output("sobel_y", np.int16, _PLANE, type_name=_SHORTS),
    *CONSTANTS,
    name="pocl.sobel3x3.u8",
    reference=sobel_reference,
    notes="The outputs are signed, whatever their type names say. Edge pixels repeat outward.",
    **options(16),
)
def sobel(
    m: Module, input: Any, sobel_x: Any, sobel_y: Any, width: Any, height: Any, max_width: int
) -> None:
    """The horizontal and vertical gradients of an image."""
    both = _packed(m, _sobel(m, input, (width, height), max_width))
    for axis, sink in (("x", sobel_x), ("y", sobel_y)):
        for lane, element in zip(sink.p.data, both.p.data, strict=True):
            m.d.comb += lane.eq(GRADIENT(element)[axis])
        m.d.comb += [sink.p.keep.eq(both.p.keep), sink.p.last.eq(both.p.last)]
    m.d.comb += both.ready.eq(fork(m, both.valid, [sobel_x, sobel_y]))


@elementwise(
    *_GRADIENTS,
    Output("output", np.uint16, type_name=_SHORTS),
    name="pocl.magnitude.u16",
    version=pocl.VERSION,
    global_offset="none",
    reference=magnitude_reference,
    notes="The inputs are signed. The sum wraps at 65536.",
)
def magnitude(m: Module, in_x: Any, in_y: Any) -> Steps:
    """The L1 norm of each gradient."""
    return gradients.magnitude(m, in_x, in_y)


@elementwise(
    *_GRADIENTS,
    Output("output", np.uint8, type_name=_BYTES),
    pocl.lanes(4, least=1),
    name="pocl.phase.u8",
    version=pocl.VERSION,
    global_offset="none",
    lanes="min(lanes, bus_width // 16)",
    small={"lanes": 1},
    reference=phase_reference,
    notes="Exactly `floor(atan2(y, x) * 127.5 / pi + 128)`, signed. AFOCL approximates it.",
)
def phase(m: Module, in_x: Any, in_y: Any) -> Steps:
    """The angle of each gradient, in 256 steps."""
    return gradients.phase(m, in_x, in_y)


@kernel(
    Input("magnitude", np.uint16, _PLANE, type_name=_SHORTS),
    Input("phase", np.uint8, _PLANE, type_name=_BYTES),
    Output("output", np.uint8, _PLANE, type_name=_BYTES),
    *_THRESHOLDS,
    *CONSTANTS,
    name="pocl.oriented.nonmaxsuppression.u16",
    reference=suppress_reference,
    notes="Ties survive. A threshold may be set with size 2 or 4; its low 16 bits count.",
    **options(16),
)
def suppress(
    m: Module,
    magnitude: Any,
    phase: Any,
    output: Any,
    threshold_lower: Any,
    threshold_upper: Any,
    width: Any,
    height: Any,
    max_width: int,
) -> None:
    """Keep the ridges of a magnitude: 127 above the lower threshold, 255 above the upper."""

    def classify(m: Module, strength: Any, angle: Any) -> Any:
        return Cat(strength, gradients.direction_of_phase(angle))

    size = (width, height)
    rows = _rows(m, each_lane(m, "classify", classify, [magnitude, phase], unsigned(18)), size)
    link(m, _suppress(m, rows, size, max_width, threshold_lower, threshold_upper), output)


@kernel(
    Input("input", np.uint8, _PLANE, type_name=_BYTES),
    Output("output", np.uint8, _PLANE, type_name=_BYTES),
    *_THRESHOLDS,
    *CONSTANTS,
    name="pocl.canny.u8",
    reference=canny_reference,
    notes="As in AFOCL there is no blur and no hysteresis: pixels are 0, 127 or 255.",
    **options(8),
)
def canny(
    m: Module,
    input: Any,
    output: Any,
    threshold_lower: Any,
    threshold_upper: Any,
    width: Any,
    height: Any,
    max_width: int,
) -> None:
    """Find edges: Sobel, then magnitude and direction, then suppression."""

    def classify(m: Module, element: Any) -> Steps:
        x, y = GRADIENT(element).x, GRADIENT(element).y
        return Cat(
            (yield from together(gradients.magnitude(m, x, y), gradients.direction(m, x, y)))
        )

    size = (width, height)
    rows = each_lane(m, "classify", classify, [_sobel(m, input, size, max_width)], unsigned(13))
    link(m, _suppress(m, rows, size, max_width, threshold_lower, threshold_upper), output)


EDGES = [sobel, phase, magnitude, suppress, canny]
