"""From a grid to its jobs, and from their figures to its points."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from accel_hdl import catalogue
from accel_hdl.blueprint import Blueprint
from accel_sim.timing import MemoryModel

from ..jobs import open_jobs
from ..jobs.devices import choose_simulator
from ..memory_text import describe_memory, parse_memory
from . import measure
from .measure import Figures

MAX_POINTS = 10_000


@dataclass(frozen=True)
class Point:
    """One configuration under one memory model. What was not measured is None."""

    constants: dict[str, int]
    memory: str
    cycles: int | None = None
    bytes: int | None = None
    """Read and written."""
    luts: int | None = None
    flip_flops: int | None = None
    block_rams: int | None = None
    dsps: int | None = None
    fmax_mhz: float | None = None
    error: str | None = None

    @property
    def microseconds(self) -> float | None:
        """A projection: the simulated cycles at the routed clock."""
        return self.cycles / self.fmax_mhz if self.cycles and self.fmax_mhz else None


def sweep(
    source: catalogue.Source,
    arguments: Sequence[Any] = (),
    named: Mapping[str, Any] | None = None,
    *,
    constants: Mapping[str, Sequence[int]] | None = None,
    memories: Sequence[str | MemoryModel] = ("ddr",),
    synth: str | None = None,
    route: bool = True,
    device: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    advance: Callable[[int, int], object] = lambda done, total: None,
) -> list[Point]:
    """Call a kernel with the same arguments at every point, checked if it has a reference.

    Each measurement is cached as it ends, so a sweep that is run again does only what is missing.

    Args:
        synth: ``ecp5`` or ``xilinx``, for area. On ``ecp5``, ``route`` adds the clock.
        advance: Told how many measurements are done and how many there are: at first, and then
            after each.
    """
    definition = catalogue.find(source)
    models = [parse_memory(each) if isinstance(each, str) else each for each in memories]
    models = list(dict.fromkeys(models))
    grid = _grid(definition, constants or {}, len(models))
    if synth:
        from ..silicon.targets import target_named

        target_named(synth)
    shared = (tuple(arguments), dict(named or {}))
    inputs = measure.digest_of_arguments(shared)

    with open_jobs(scheduler, jobs) as pool:
        simulator = choose_simulator(pool, device, "a sweep")
        known: dict[object, Figures] = {}
        # By memory model, so that neighbouring jobs do not wait for the same build.
        work: list[dict[object, Any]] = [{} for _ in range(len(models) + 1)]
        keys: list[tuple[dict[str, int], MemoryModel, Sequence[object]]] = []
        for chosen in grid:
            try:
                design = definition.configure(**chosen)
                digest = measure.digest_of_design(design)
            except Exception as error:  # a datapath may refuse some combinations
                known[str(chosen)] = measure.failure(error)
                keys += [(chosen, model, [str(chosen)]) for model in models]
                continue
            area: list[object] = [(digest, synth, route)] if synth else []
            for key in area:
                work[-1][key] = partial(measure.synthesize, design, str(synth), route)
            for batch, model in zip(work, models, strict=False):
                key = (digest, simulator, model, inputs)
                batch[key] = partial(measure.simulate, design, simulator, model)
                keys.append((chosen, model, [*area, key]))

        wanted = {key: job for batch in work for key, job in batch.items()}
        known |= {key: figures for key in wanted if (figures := measure.recall(key))}
        missing = [key for key in wanted if key not in known]
        recalled = len(wanted) - len(missing)
        advance(recalled, len(wanted))
        results = pool.as_completed((partial(measure.attempt, wanted[k]) for k in missing), shared)
        for done, (position, figures) in enumerate(results, recalled + 1):
            known[missing[position]] = figures
            measure.remember(missing[position], figures)
            advance(done, len(wanted))
    return [
        Point(chosen, describe_memory(model), **{n: v for k in own for n, v in known[k].items()})
        for chosen, model, own in keys
    ]


def _grid(
    definition: Blueprint, constants: Mapping[str, Sequence[int]], memories: int
) -> list[dict[str, int]]:
    count = memories * math.prod(map(len, constants.values()))
    if not 0 < count <= MAX_POINTS:
        raise ValueError(f"the grid has {count:,} points, but must have 1 to {MAX_POINTS:,}")
    axes = [
        dict.fromkeys(definition._checked({name: value})[name] for value in values)
        for name, values in constants.items()
    ]
    return [dict(zip(constants, each, strict=True)) for each in itertools.product(*axes)]
