"""Generating launches from an interface."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl import rules
from accel_hdl.axi import PAGE_BYTES
from accel_hdl.calls import check_scalar, declared_shapes
from accel_hdl.interface import Argument, Interface
from accel_sim.timing import MEMORY_MODELS, MemoryModel, memory_model

MAX_CASE_BYTES = 1 << 20
_ATTEMPTS = 2000


@dataclass(frozen=True)
class Case:
    """One launch, in full, so that a file can hold it."""

    scalars: dict[str, int]
    """Scalars and global sizes. A float is given by its bits."""
    inputs: dict[str, bytes]
    offsets: dict[str, int]
    """Where each buffer starts in its page."""
    memory: MemoryModel

    def values(self, interface: Interface) -> dict[str, Any]:
        return values_of(interface, self.scalars)


def values_of(interface: Interface, scalars: dict[str, int]) -> dict[str, Any]:
    values: dict[str, Any] = interface.constants | scalars
    for each in interface.scalars:
        if each.element.kind == "f":
            values[each.name] = np.array(scalars[each.name], f"u{each.element.itemsize}").view(
                each.element
            )[()]
    return values


def size_scalars(interface: Interface) -> list[Argument]:
    """The scalars that decide how large a launch is."""
    used = {
        name for each in interface.buffers for rule in each.shape for name in rules.names_in(rule)
    }
    return [each for each in interface.scalars if each.name in used or each.kind == "size"]


def buffer_sizes(interface: Interface, scalars: dict[str, int]) -> dict[str, int] | None:
    """The bytes of each buffer, or None if these scalars are refused or too large."""
    try:
        shapes = declared_shapes(interface, values_of(interface, scalars))
    except ValueError:
        return None
    sizes = {b.name: math.prod(shapes[b.name]) * b.element.itemsize for b in interface.buffers}
    return sizes if max(sizes.values()) <= MAX_CASE_BYTES else None


class Generator:
    """Seeded. ``scale`` shortens the long launches, for slow simulators.

    ``draw`` is a design's own way to find legal scalars.
    """

    def __init__(
        self,
        interface: Interface,
        seed: int,
        scale: float = 1,
        draw: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None,
    ) -> None:
        self._interface, self._scale, self._draw = interface, scale, draw
        self._random = np.random.default_rng(seed)
        self._sizes = size_scalars(interface)
        self._memories = itertools.cycle(MEMORY_MODELS)
        on_ports = [(p, b) for p in interface.ports for b in interface.buffers_on(p)]
        self._lanes = max([1, *(p.word_bytes // b.element.itemsize for p, b in on_ports)])

    def cases(self, count: int) -> Iterator[Case]:
        """Every directed case, smallest first, then random ones until there are ``count``."""
        directed = list(self._directed())
        yield from directed
        for _ in range(count - len(directed)):
            yield self._case(self._length(), self._offsets())

    def _directed(self) -> Iterator[Case]:
        buffers, lanes = self._interface.buffers, self._lanes
        aligned = {each.name: 0 for each in buffers}
        for length in range(lanes + 2):
            yield self._case(length, aligned if length % 2 else self._offsets())
        # Ending one element before a page does, with it, and one after.
        for before, beyond in itertools.product((1, lanes, lanes + 1), (-1, 0, 1)):
            offsets = {b.name: -before * b.element.itemsize % PAGE_BYTES for b in buffers}
            yield self._case(before + beyond, offsets)
        for style in _STYLES:
            yield self._case(2 * lanes + 3, self._offsets(), style)
        # Long enough to fill the engines' buffers, once for each kind of memory.
        for _ in MEMORY_MODELS:
            yield self._case(round(400 * self._scale) * lanes + 1, self._offsets())

    def _length(self) -> int:
        return int(2 ** self._random.uniform(0, math.log2(max(4, 300 * self._scale) * self._lanes)))

    def _offsets(self) -> dict[str, int]:
        offsets = {}
        for each in self._interface.buffers:
            size = each.element.itemsize
            near_end = -int(self._random.integers(1, 3 * self._lanes))
            elements = self._random.choice([0, near_end, int(self._random.integers(PAGE_BYTES))])
            offsets[each.name] = int(elements) * size % PAGE_BYTES
        return offsets

    def _case(self, length: int, offsets: dict[str, int], style: str | None = None) -> Case:
        interface = self._interface
        for attempt in range(_ATTEMPTS):
            scalars = {each.name: self._scalar(each) for each in interface.scalars}
            scalars |= self._draw_sizes(length, exact=not attempt)
            scalars |= self._draw_own(length)
            if sizes := buffer_sizes(interface, scalars):
                break
        else:
            raise ValueError(
                f"found no sizes that {interface.name!r} takes; give its scalars bounds"
            )
        hints = [*interface.constants.values(), *scalars.values()]
        inputs = {}
        for each in interface.inputs:
            elements = self._elements(
                each.element, sizes[each.name] // each.element.itemsize, hints, style
            )
            inputs[each.name] = (elements.clip(*each.bounds) if each.bounds else elements).tobytes()
        memory = memory_model(next(self._memories), int(self._random.integers(2**16)))
        offsets = {name: at - at % interface.alignment for name, at in offsets.items()}
        return Case(scalars, inputs, offsets, memory)

    def _draw_sizes(self, length: int, *, exact: bool) -> dict[str, int]:
        """One size gets ``length``, or a share of it, and the others stay small."""
        if not self._sizes:
            return {}
        few = len(self._sizes) <= 3
        drawn = [int(self._random.integers(1, 7 if few else 4)) for _ in self._sizes]
        leader = int(self._random.integers(len(drawn)))
        if length > self._lanes + 2 or not exact:
            length = max(1, length * drawn[leader] // math.prod(drawn))
        drawn[leader] = length if exact else int(self._random.integers(1, length + 8))
        return {
            each.name: min(max(size, each.limits[0]), each.limits[1])
            for each, size in zip(self._sizes, drawn, strict=True)
        }

    def _draw_own(self, length: int) -> dict[str, int]:
        interface = self._interface
        if self._draw is None:
            return {}
        drawn = self._draw(interface.constants | {"random": self._random, "length": max(1, length)})
        checked = {
            each.name: check_scalar(interface, each, drawn[each.name])
            for each in interface.scalars
            if each.name in drawn
        }
        return {
            name: value if isinstance(value, int) else int(value.view(f"u{value.itemsize}"))
            for name, value in checked.items()
        }

    def _scalar(self, argument: Argument) -> int:
        (value,) = self._elements(
            argument.element, 1, [], self._random.choice(["random", "edges", "small"])
        )
        if argument.element.kind == "f":
            return int(value.view(f"u{value.itemsize}"))
        least, greatest = argument.limits
        if least <= value <= greatest:
            return int(value)
        return int(
            self._random.choice(
                np.array([least, greatest, least + int(value) % (greatest - least + 1)], object)
            )
        )

    def _elements(
        self, dtype: np.dtype[Any], count: int, hints: list[int], style: str | None
    ) -> NDArray[Any]:
        generator = self._random
        style = style or str(generator.choice(["random", "random", "edges", "small", "mixed"]))
        raw = generator.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
        edges = _edge_values(dtype, hints)
        if style == "small":
            if dtype.kind == "f":
                return generator.normal(size=count).astype(dtype)
            return generator.integers(-8 * (dtype.kind == "i"), 9, count).astype(dtype)
        if style in ("least", "greatest", "zero"):
            return np.full(count, edges[("least", "greatest", "zero").index(style)])
        share = {"random": 0, "mixed": 0.3, "edges": 1}[style]
        return np.where(generator.random(count) < share, generator.choice(edges, count), raw)


_STYLES = ("zero", "least", "greatest", "edges", "small", "random")


def _edge_values(dtype: np.dtype[Any], hints: list[int]) -> NDArray[Any]:
    """The least, the greatest and zero; then their neighbours, and those of any threshold."""
    if dtype.kind == "f":
        info = np.finfo(dtype)
        magnitudes = [0, 1, info.tiny, info.smallest_subnormal, np.inf, np.nan]
        return np.array(
            [info.min, info.max, *magnitudes, *(-each for each in map(float, magnitudes))], dtype
        )
    limits = np.iinfo(dtype)
    near = [
        each + step
        for each in (0, limits.min, limits.max, limits.max // 2, *hints)
        for step in (-1, 0, 1)
    ]
    return np.array(
        [limits.min, limits.max, 0, *(v for v in near if limits.min <= v <= limits.max)], dtype
    )
