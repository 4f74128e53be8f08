"""Each built-in kernel in its default build: work per clock, and simulated cycles per second."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from skimage import data, transform

import accel

from .measure import Row, duration, median_time, speedup
from .peers import plain_numpy
from .peers.stock import Stock

OPENVX = "org.khronos.openvx."


class Workload(NamedTuple):
    kernel: str
    label: str
    arguments: tuple[Any, ...]
    work: int
    unit: str
    target: float | None
    """Units a clock."""
    plain: Callable[..., Any] | None = None
    """The same result in plain numpy or scipy."""
    lanes: int | None = None


@cache
def photograph(height: int = 1080, width: int = 1920) -> Any:
    resized = transform.resize(data.camera(), (height, width), preserve_range=True)
    return resized.astype(np.uint8)


def _edges() -> Iterator[Workload]:
    for label, image in (("1080p", photograph()), ("513 wide", photograph(1080, 513))):
        x, y = plain_numpy.sobel(image)
        planes = plain_numpy.magnitude(x, y), plain_numpy.phase(x, y)
        for name, arguments, target, plain, lanes in (
            ("sobel3x3.u8", (image,), 14, plain_numpy.sobel, None),
            ("magnitude.u16", (x, y), 14, plain_numpy.magnitude, None),
            ("phase.u8", (x, y), 3.5, plain_numpy.phase, None),
            ("oriented.nonmaxsuppression.u16", (*planes, 40, 90), 14, plain_numpy.suppress, None),
            ("canny.u8", (image, 40, 90), 14, plain_numpy.canny, None),
            ("canny.u8", (image, 40, 90), 56, None, 64),
        ):
            plain = plain if label == "1080p" else None
            yield Workload(
                f"pocl.{name}", label, arguments, image.size, "pixels", target, plain, lanes
            )


def _openvx() -> Iterator[Workload]:
    image = photograph()
    for kind, plain in (("nn", plain_numpy.nearest), ("bl", plain_numpy.bilinear)):
        for label, source, size in (
            ("1080p to 720p", image, (720, 1280)),
            ("1080p to a quarter", image, (270, 480)),
            ("RGB enlarged", data.chelsea(), (480, 640)),
        ):
            work = size[0] * size[1] * np.atleast_3d(source).shape[2]
            name = f"{OPENVX}scale_image.{kind}.u8"
            yield Workload(name, label, (source, *size), work, "outputs", 4, plain)
    name = f"{OPENVX}tensor_convert_depth.wrap.u8.f32"
    yield Workload(name, "1080p", (image, 255, 3), image.size, "outputs", 4, plain_numpy.convert)
    name = f"{OPENVX}minmaxloc.r1.u8"
    yield Workload(name, "1080p", (image,), image.size, "bytes", 57.6, plain_numpy.minmaxloc)


def _votes_and_layers() -> Iterator[Workload]:
    random = np.random.default_rng(0)
    for bits in (32, 8):
        inputs = tuple(random.integers(0, 3, (5, 1 << 20), f"uint{bits}"))
        work = inputs[0].nbytes
        yield Workload(
            f"pocl.vote.u{bits}", "5 inputs", inputs, work, "bytes", 57.6, plain_numpy.vote
        )

    def int8(*shape: int) -> Any:
        return random.integers(-128, 128, shape, np.int8)

    arguments = (int8(16, 58, 58), int8(32, 16, 3, 3), 100, 3, 12)
    name, work = "pocl.dnn.conv2d.relu.i8", 56 * 56 * arguments[1].size
    yield Workload(
        name, "56x56x16 to 32", arguments, work, "multiply-adds", 32, plain_numpy.conv_i8
    )
    arguments = (int8(1024), int8(1000, 1024), 100, 3, 13)
    name, work = "pocl.dnn.dense.relu.i8", arguments[1].size
    yield Workload(name, "1024 to 1000", arguments, work, "multiply-adds", 32, plain_numpy.dense)
    for side, window in ((224, 2), (113, 3)):
        work = 32 * (window * ((side - window) // 2 + 1)) ** 2
        label, arguments = f"{window}x{window} by 2 on {side}", (int8(32, side, side), window, 2)
        yield Workload("pocl.maxpool.i8", label, arguments, work, "elements", 32, plain_numpy.pool)


def _floats() -> Iterator[Workload]:
    random = np.random.default_rng(0)
    for name, dtype in (
        ("local.f32", "f4"),
        ("tensor.f16f16f32", "f2"),
        ("scale.tensor.f16f16f32", "f2"),
    ):
        for (m, n, k), target in (((128, 128, 128), 32), ((129, 131, 127), 24)):
            arguments = tuple(random.normal(size=shape).astype(dtype) for shape in ((m, k), (k, n)))
            if name.startswith("scale"):
                arguments += (np.ones((m, n), np.float32), 0.5, 2)
            label, work = f"{m}x{n}x{k}", m * n * k
            yield Workload(
                f"pocl.sgemm.{name}",
                label,
                arguments,
                work,
                "multiply-adds",
                target,
                plain_numpy.sgemm,
            )
    input, weights = (random.normal(size=s).astype("f4") for s in ((1, 8, 56, 56), (16, 8, 3, 3)))
    name, work = "pocl.dnn.conv2d.nchw.f32", 56 * 56 * weights.size
    yield Workload(
        name, "56x56x8 to 16", (input, weights, 1, 1), work, "multiply-adds", 16, plain_numpy.conv
    )


def _motion() -> Iterator[Workload]:
    image = photograph(240, 320)
    moved = np.roll(image, (1, -2), (0, 1))
    for label, descriptor, candidates in (
        ("16x16, radius 2", (0, 0, 0, 0), 25),
        ("4x4, radius 2, quarter pixel, Haar", (2, 2, 1, 0), 25 + 16),
        ("8x8, radius 4, half pixel", (1, 1, 0, 1), 81 + 8),
        ("16x16, radius 16x12, quarter pixel", (0, 2, 0, 5), 33 * 25 + 16),
    ):
        work = image.size * candidates
        name, arguments = "block_motion_estimate_intel", (descriptor, image, moved)
        yield Workload(name, label, arguments, work, "differences", 64)


def workloads() -> Iterator[Workload]:
    for family in (_edges, _openvx, _votes_and_layers, _floats, _motion):
        yield from family()


def catalogue(folder: Path) -> Iterator[Row]:
    with accel.open("verilator", check=True) as device:
        for each in workloads():
            constants = {"lanes": each.lanes} if each.lanes else {}
            event = device.kernel(each.kernel, **constants).measure(*each.arguments).event
            cycles = event.cycles or 0
            subject = f"{each.kernel} {each.label}" + f" with {each.lanes} lanes" * bool(each.lanes)
            speed = f"{cycles:,} cycles at {cycles / event.simulator_seconds / 1e3:,.0f} k/s"
            yield Row(f"{subject}, {each.unit} a clock", speed, "", each.work / cycles, each.target)


def catalogue_numpy(folder: Path) -> Iterator[Row]:
    with accel.open("numpy") as device:
        for each in workloads():
            if each.plain is None:
                continue
            runs = [partial(f, *each.arguments) for f in (device.kernel(each.kernel), each.plain)]
            results = [each if type(each) is tuple else (each,) for each in (run() for run in runs)]
            for got, wanted in zip(*results, strict=True):
                np.testing.assert_allclose(got, wanted, atol=1e-3)
            ours, peer = (median_time(run, 0.3) for run in runs)
            measure = f"{each.kernel} {each.label}, numpy device's time over plain numpy's"
            yield Row(measure, duration(ours), duration(peer), ours / peer, at_most=1.2)


def canny_against_stock(folder: Path) -> Iterator[Row]:
    arguments = (photograph(), 40, 90)
    with accel.open("verilator") as device:
        canny = device.kernel("pocl.canny.u8")
        ours = median_time(partial(canny, *arguments))
        peer = Stock(canny.name, "verilator", folder).time(arguments, canny(*arguments))
    yield speedup("pocl.canny.u8 1080p, against stock cocotb", ours, peer, 30)


SECTIONS = [catalogue, catalogue_numpy, canny_against_stock]
