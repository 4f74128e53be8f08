"""Making a failing case small, with Hypothesis."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import hypothesis
import numpy as np
from hypothesis import strategies
from hypothesis.errors import Flaky, NoSuchExample

from accel_hdl.interface import Interface
from accel_sim.timing import MemoryModel

from .cases import Case, buffer_sizes, size_scalars

MAX_SHRUNK_ELEMENTS = 80
"""Values are simplified only in cases that someone might read."""
_SETTINGS = hypothesis.settings(
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[hypothesis.HealthCheck.too_slow, hypothesis.HealthCheck.filter_too_much],
    phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    verbosity=hypothesis.Verbosity.quiet,
)


class Shrinker:
    """Each pass turns a case into numbers, of which smaller is simpler, and lowers those."""

    def __init__(self, interface: Interface, fails: Callable[[Case], bool], seconds: float) -> None:
        self._interface, self._fails = interface, fails
        self._deadline = time.monotonic() + seconds

    def __call__(self, case: Case) -> Case:
        for simplify in (self._sizes, self._setting, self._sizes, self._zeros, self._magnitudes):
            case = simplify(case)
        return case

    def _lower(
        self, case: Case, numbers: Sequence[int], build: Callable[[Sequence[int]], Case | None]
    ) -> Case:
        known: dict[tuple[int, ...], bool] = {tuple(numbers): True}

        def fails(candidate: tuple[int, ...]) -> bool:
            if candidate not in known:
                built = build(candidate) if time.monotonic() < self._deadline else None
                known[candidate] = built is not None and self._fails(built)
            return known[candidate]

        # Hypothesis shrinks only what it has found itself, so most draws give the known value.
        near = [
            strategies.integers(0, 4 * top).map(lambda v, top=top: min(v, top)) for top in numbers
        ]
        try:
            best = hypothesis.find(
                strategies.tuples(*near), fails, settings=_SETTINGS, random=random.Random(0)
            )
        except (NoSuchExample, Flaky):
            return case
        return build(best) or case

    def _sizes(self, case: Case) -> Case:
        interface, scalars = self._interface, size_scalars(self._interface)

        def build(numbers: Sequence[int]) -> Case | None:
            *sizes, skipped = numbers
            values = case.scalars | {
                s.name: max(n, s.limits[0]) for s, n in zip(scalars, sizes, strict=True)
            }
            if (counts := buffer_sizes(interface, values)) is None:
                return None
            inputs = {}
            for each in interface.inputs:
                elements = np.roll(np.frombuffer(case.inputs[each.name], each.element), -skipped)
                inputs[each.name] = np.resize(
                    elements, counts[each.name] // each.element.itemsize
                ).tobytes()
            return replace(case, scalars=values, inputs=inputs)

        longest = max(
            (len(case.inputs[each.name]) // each.element.itemsize for each in interface.inputs),
            default=0,
        )
        return self._lower(
            case, [*(max(0, case.scalars[each.name]) for each in scalars), longest], build
        )

    def _setting(self, case: Case) -> Case:
        buffers = self._interface.buffers
        memories = list(
            dict.fromkeys([MemoryModel(), MemoryModel(latency=case.memory.latency), case.memory])
        )

        def build(numbers: Sequence[int]) -> Case:
            offsets = {
                b.name: n * b.element.itemsize & -self._interface.alignment
                for b, n in zip(buffers, numbers[1:], strict=True)
            }
            return replace(case, memory=memories[numbers[0]], offsets=offsets)

        offsets = [case.offsets[each.name] // each.element.itemsize for each in buffers]
        return self._lower(case, [len(memories) - 1, *offsets], build)

    def _elements(self, case: Case) -> list[int]:
        """The bits of every input element, or nothing if there are too many."""
        arrays = [
            np.frombuffer(case.inputs[b.name], f"u{b.element.itemsize}")
            for b in self._interface.inputs
        ]
        few = sum(map(len, arrays)) <= MAX_SHRUNK_ELEMENTS
        return [int(value) for array in arrays for value in array] if few else []

    def _with_elements(self, case: Case, elements: Sequence[int]) -> Case:
        inputs, left = dict(case.inputs), iter(elements)
        for each in self._interface.inputs if elements else ():
            size = each.element.itemsize
            inputs[each.name] = np.fromiter(
                left, f"u{size}", len(inputs[each.name]) // size
            ).tobytes()
        return replace(case, inputs=inputs)

    def _zeros(self, case: Case) -> Case:
        elements = self._elements(case)

        def build(kept: Sequence[int]) -> Case:
            return self._with_elements(
                case, [value * keep for value, keep in zip(elements, kept, strict=True)]
            )

        return self._lower(case, [int(value != 0) for value in elements], build)

    def _magnitudes(self, case: Case) -> Case:
        sizes, elements = size_scalars(self._interface), self._elements(case)
        others = [each for each in self._interface.scalars if each not in sizes]

        def build(numbers: Sequence[int]) -> Case | None:
            scalars = dict(case.scalars)
            for each, magnitude in zip(others, numbers, strict=False):
                value = scalars[each.name] = -magnitude if scalars[each.name] < 0 else magnitude
                if each.bounds and not each.bounds[0] <= value <= each.bounds[1]:
                    return None
            if buffer_sizes(self._interface, scalars) is None:
                return None
            return self._with_elements(replace(case, scalars=scalars), numbers[len(others) :])

        return self._lower(
            case, [*(abs(case.scalars[each.name]) for each in others), *elements], build
        )
