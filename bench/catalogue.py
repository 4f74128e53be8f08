"""Each built-in kernel in its default build: work per clock, and simulated cycles per second."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from skimage import data, transform

import accel

from .measure import Row, median_time, share, speedup
from .peers import plain_numpy as plain
from .peers.stock import Stock

OPENVX = "org.khronos.openvx."


class Workload(NamedTuple):
    kernel: str
    arguments: tuple[Any, ...]
    work: int
    target: float
    """Units of work a clock."""
    plain: Callable[..., Any] | None = None
    """The same result in plain numpy."""
    lanes: int | None = None

    def __str__(self) -> str:
        shown = ["x".join(map(str, a.shape)) if hasattr(a, "shape") else a for a in self.arguments]
        lanes = f" with {self.lanes} lanes" if self.lanes else ""
        return f"{self.kernel}({', '.join(map(str, shown))}){lanes}"


@cache
def photograph(height: int = 1080, width: int = 1920) -> Any:
    resized = transform.resize(data.camera(), (height, width), preserve_range=True)
    return resized.astype(np.uint8)


def _pixels(zoom: int) -> Iterator[Workload]:
    for image in (photograph(1080 * zoom, 1920 * zoom), photograph(1080 * zoom, 513 * zoom)):
        x, y = plain.sobel(image)
        planes = plain.magnitude(x, y), plain.phase(x, y), 40, 90
        yield Workload("pocl.sobel3x3.u8", (image,), x.size, 14, plain.sobel)
        yield Workload("pocl.magnitude.u16", (x, y), x.size, 14, plain.magnitude)
        yield Workload("pocl.phase.u8", (x, y), x.size, 3.5, plain.phase)
        yield Workload("pocl.oriented.nonmaxsuppression.u16", planes, x.size, 14, plain.suppress)
        yield Workload("pocl.canny.u8", (image, 40, 90), x.size, 14, plain.canny)
        yield Workload("pocl.canny.u8", (image, 40, 90), x.size, 56, lanes=64)


def _outputs(zoom: int) -> Iterator[Workload]:
    image = photograph(1080 * zoom, 1920 * zoom)
    for kind, peer in (("nn", plain.nearest), ("bl", plain.bilinear)):
        for source, *size in ((image, 720, 1280), (image, 270, 480), (data.chelsea(), 480, 640)):
            height, width = (zoom * each for each in size)
            work = height * width * np.atleast_3d(source).shape[2]
            yield Workload(f"{OPENVX}scale_image.{kind}.u8", (source, height, width), work, 4, peer)
    name = f"{OPENVX}tensor_convert_depth.wrap.u8.f32"
    yield Workload(name, (image, 255, 3), image.size, 4, plain.convert)


def _bytes(zoom: int) -> Iterator[Workload]:
    image, target = photograph(1080 * zoom, 1920 * zoom), 0.9 * 64
    yield Workload(f"{OPENVX}minmaxloc.r1.u8", (image,), image.size, target, plain.minmaxloc)
    for bits in (32, 8):
        inputs = tuple(np.random.default_rng(0).integers(0, 3, (5, zoom << 20), f"uint{bits}"))
        yield Workload(f"pocl.vote.u{bits}", inputs, inputs[0].nbytes, target, plain.vote)


def _int8(*shape: int) -> Any:
    return np.random.default_rng(0).integers(-128, 128, shape, np.int8)


def _normal(dtype: str, *shape: int) -> Any:
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


def _window_elements(zoom: int) -> Iterator[Workload]:
    for side, window in ((224 * zoom, 2), (112 * zoom + 1, 3)):
        work = 32 * (window * ((side - window) // 2 + 1)) ** 2
        yield Workload("pocl.maxpool.i8", (_int8(32, side, side), window, 2), work, 32, plain.pool)


def _multiply_adds(zoom: int) -> Iterator[Workload]:
    side, weights = 56 * zoom, _int8(32, 16, 3, 3)
    arguments = (_int8(16, side + 2, side + 2), weights, 100, 3, 12)
    yield Workload("pocl.dnn.conv2d.relu.i8", arguments, side**2 * weights.size, 32, plain.conv_i8)
    weights = _int8(1000 * zoom, 1024 * zoom)
    arguments = (weights[0], weights, 100, 3, 13)
    yield Workload("pocl.dnn.dense.relu.i8", arguments, weights.size, 32, plain.dense)
    for name in ("local.f32", "tensor.f16f16f32", "scale.tensor.f16f16f32"):
        for excess, target in (((0, 0, 0), 32), ((1, 3, -1), 24)):
            (m, n, k), dtype = np.add(128 * zoom, excess), "f2" if "f16" in name else "f4"
            arguments = _normal(dtype, m, k), _normal(dtype, k, n)
            arguments += (_normal("f4", m, n), 0.5, 2) if "scale" in name else ()
            yield Workload(f"pocl.sgemm.{name}", arguments, m * n * k, target, plain.sgemm)
    weights = _normal("f4", 16, 8, 3, 3)
    arguments = (_normal("f4", 1, 8, side, side), weights, 1, 1)
    yield Workload("pocl.dnn.conv2d.nchw.f32", arguments, side**2 * weights.size, 16, plain.conv)


def _absolute_differences(zoom: int) -> Iterator[Workload]:
    image = photograph(240 * zoom, 320 * zoom)
    for descriptor, candidates in (
        ((0, 0, 0, 0), 5 * 5),
        ((2, 2, 1, 0), 5 * 5 + 16),
        ((1, 1, 0, 1), 9 * 9 + 8),
        ((0, 2, 0, 5), 33 * 25 + 16),
    ):
        arguments = (descriptor, image, np.roll(image, (1, -2), (0, 1)))
        yield Workload("block_motion_estimate_intel", arguments, image.size * candidates, 64)


def workloads(zoom: int = 1) -> Iterator[tuple[Workload, str]]:
    """Each with its unit of work. ``zoom`` multiplies the sides."""
    units = (_pixels, _outputs, _bytes, _window_elements, _multiply_adds, _absolute_differences)
    for family in units:
        yield from ((each, family.__name__.replace("_", " ").strip()) for each in family(zoom))


def catalogue(folder: Path) -> Iterator[Row]:
    with accel.open("verilator", check=True) as device:
        for each, unit in workloads():
            constants = {"lanes": each.lanes} if each.lanes else {}
            event = device.kernel(each.kernel, **constants).measure(*each.arguments).event
            cycles = event.cycles or 0
            speed = f"{cycles:,} cycles at {cycles / event.simulator_seconds / 1e3:,.0f} k/s"
            yield Row(f"{each}, {unit} a clock", speed, "", each.work / cycles, each.target)


def catalogue_numpy(folder: Path) -> Iterator[Row]:
    """The target is for large input: checking a call's arguments costs tens of microseconds."""
    with accel.open("numpy") as device:
        for zoom, target in ((1, None), (4, 1.2)):
            for each, _ in workloads(zoom):
                if each.plain is None:
                    continue
                runs = [
                    partial(f, *each.arguments) for f in (device.kernel(each.kernel), each.plain)
                ]
                results = [r if type(r) is tuple else (r,) for r in (run() for run in runs)]
                for got, wanted in zip(*results, strict=True):
                    assert np.array_equal(got, wanted) or np.allclose(got, wanted, atol=1e-3), each
                ours, peer = (median_time(run, 0.1) for run in runs)
                measure = f"{each}, numpy device over plain numpy"
                yield share(measure, ours, peer, target)


def canny_against_stock(folder: Path) -> Iterator[Row]:
    arguments = (photograph(), 40, 90)
    with accel.open("verilator") as device:
        canny = device.kernel("pocl.canny.u8")
        ours = median_time(partial(canny, *arguments))
        peer = Stock(canny.name, "verilator", folder).time(arguments, canny(*arguments))
    yield speedup("pocl.canny.u8 1080p, against stock cocotb", ours, peer, 30)


SECTIONS = [catalogue, catalogue_numpy, canny_against_stock]
