"""Edge detection on a 1080p photograph: stage by stage, on run-time pipes, and fused."""

import runpy
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import accel

from .catalogue import photograph
from .measure import EXAMPLES, Row, median_time, share

LIMITS = (40, 90)


def pipes(folder: Path) -> Iterator[Row]:
    example, image = runpy.run_path(str(EXAMPLES / "pipes.py")), photograph()
    with accel.open("verilator") as device, accel.open("numpy") as reference:
        kernels = {name: device.kernel(each) for name, each in example["STAGES"].items()}
        seconds, cycles = [], []

        def alone(name: str, *arguments: Any) -> Any:
            result, event = kernels[name].measure(*arguments)
            seconds.append(median_time(partial(kernels[name], *arguments), 0))
            cycles.append(event.cycles or 0)
            return result

        x, y = alone("sobel", alone("blur", alone("send", image)))
        for each in (x, y):
            alone("split", each.view(np.uint8))
        wanted = alone(
            "store", alone("suppress", alone("magnitude", x, y), alone("phase", x, y), *LIMITS)
        )
        fused = EXAMPLES / "kernels" / "edges.py"
        assert np.array_equal(wanted, reference.kernel(fused)(image, *LIMITS))

        for depth in (4096, 128):
            chain = partial(example["find_edges"], device, kernels, image, *LIMITS, depth)
            assert np.array_equal(chain(), wanted)
            measure = f"pipes of {depth} packets, over the stages alone"
            yield share(measure, median_time(chain, 0), sum(seconds), 2)

        result, event = device.kernel(fused).measure(image, *LIMITS)
        assert np.array_equal(result, wanted)
        assert event.bytes_read == event.bytes_written == image.size
        ours, slowest = event.cycles or 0, max(cycles)
        measure = "fused, share of its slowest stage's rate"
        yield Row(measure, f"{ours:,} cycles", f"{slowest:,} cycles", slowest / ours, 0.9)


SECTIONS = [pipes]
