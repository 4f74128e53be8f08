"""Sharing one map or reduce call out among compute units."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl.calls import Call, declared_shapes

from . import workers
from .event import Event, wait_for_all
from .executable import Measurement

GRAIN = 4096
"""Parts are multiples of this many elements, so a small call stays whole."""


def divide(call: Call, units: int) -> list[slice]:
    count = call.values["n"]
    share = max(1, -(-count // (units * GRAIN))) * GRAIN
    return [slice(start, min(count, start + share)) for start in range(0, max(1, count), share)]


def run(
    call: Call, parts: Sequence[slice], run_one: Callable[[Call, Event], Measurement]
) -> dict[str, NDArray[Any]]:
    """The flat outputs. For a reduction that is one value for each part, still to be merged."""
    interface, inputs = call.interface, call.inputs()
    outputs = {
        each.name: np.empty(call.values["n"] if each.shape else len(parts), each.element)
        for each in interface.outputs
    }

    def submit(number: int, part: slice) -> Event:
        values = call.values | {"n": part.stop - part.start}
        shapes = declared_shapes(interface, values)
        arrays = {name: array[part] for name, array in inputs.items()}
        targets = {
            each.name: outputs[each.name][part if each.shape else slice(number, number + 1)]
            for each in interface.outputs
        }
        piece = Call(interface, arrays, targets, values, shapes, shapes)
        event = Event(interface.name)
        event._work = lambda event: run_one(piece, event).event._counters
        workers.submit(event._execute)
        return event

    events = [submit(number, part) for number, part in enumerate(parts)]
    try:
        wait_for_all(events)
    except BaseException:
        for event in events:
            event.cancel()
        raise
    return outputs
