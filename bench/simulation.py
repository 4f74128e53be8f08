"""The whole call from numpy, copies and default checks included, against the peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import accel

from .measure import SIZES, Row, around, duration, median_time, random_inputs, speedup
from .peers.handwritten import Handwritten
from .peers.stock import Stock

KERNELS = {"pocl.countred": (220, 1.0), "pocl.add.i32": (150, 0.7)}
"""With the targets against stock cocotb and against C++."""


def verilator(folder: Path) -> Iterator[Row]:
    with accel.open("verilator") as device:
        for name, (over_stock, over_cpp) in KERNELS.items():
            kernel = device.kernel(name)
            stock, handwritten = Stock(name, "verilator", folder), Handwritten(name, folder)
            for size, shape in SIZES.items():
                inputs = random_inputs(kernel, shape)
                result, event = kernel.measure(*inputs)
                call = partial(kernel, *inputs)
                small, large = size == "16", size in ("1080p", "4K")
                ours, peer = around(call, partial(stock.time, inputs, result, 50 if small else 1))
                target = 5 if small else over_stock if large else None
                yield speedup(f"{name} {size}, against stock cocotb", ours, peer, target)
                if large:
                    ours, peer = around(call, partial(handwritten.time, inputs, result, 15))
                    yield speedup(f"{name} {size}, against C++", ours, peer, over_cpp)
                    if name == "pocl.countred":
                        split = partial(device.kernel(name, compute_units=2).split, *inputs)
                        measure = f"{name} {size} on two units, against C++"
                        yield speedup(measure, median_time(split), peer, 1.8)
                    rate = (event.cycles or 0) / ours / 1e6
                    yield Row(f"{name} {size}, million cycles a second", duration(ours), value=rate)


def icarus(folder: Path) -> Iterator[Row]:
    with accel.open("icarus") as device:
        for name in KERNELS:
            kernel, stock = device.kernel(name), Stock(name, "icarus", folder)
            for size in ("16", "VGA"):
                inputs = random_inputs(kernel, SIZES[size])
                theirs = partial(stock.time, inputs, kernel(*inputs), 50 if size == "16" else 3)
                ours, peer = around(partial(kernel, *inputs), theirs)
                yield speedup(f"{name} {size}, Icarus against stock cocotb", ours, peer, 1.5)


def bus_use(folder: Path) -> Iterator[Row]:
    with accel.open("verilator", memory=accel.MemoryModel(latency=100)) as device:
        for name in KERNELS:
            kernel = device.kernel(name)
            event = kernel.measure(*random_inputs(kernel, SIZES["1080p"])).event
            beats, cycles = max(each.beats for each in event.traffic), event.cycles or 0
            measure = f"{name} 1080p, bus use at 100 cycles of latency"
            yield Row(measure, f"{beats} beats", f"{cycles} cycles", beats / cycles, 0.95)


def numpy_device(folder: Path) -> Iterator[Row]:
    with accel.open("numpy") as device:
        countred = device.kernel("pocl.countred")
        (frame,) = random_inputs(countred, SIZES["4K"])
        peer = median_time(lambda: ((frame & 255) > 100).sum())
        ours = median_time(partial(countred, frame))
        yield speedup("pocl.countred 4K, numpy device against plain numpy", ours, peer, 3)


SECTIONS = [verilator, icarus, bus_use, numpy_device]
