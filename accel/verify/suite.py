"""Verifying many kernels and bus widths, side by side."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from accel_hdl import catalogue
from accel_hdl.definition import BUS_WIDTH, Definition
from accel_sim import oracle
from accel_sim.errors import DeviceError

from .run import Outcome, verify
from .session import Subject

DEFAULT_CASES = 60
"""For each bus width. A kernel with many lanes has more, one for each tail."""


def subjects(
    sources: Sequence[catalogue.Source], constants: Mapping[str, int], device: str
) -> list[Subject]:
    """Each kernel at every bus width that changes its ports, narrowest first."""
    found = [(source, catalogue.find_all(source)) for source in sources]
    known = {name for _, group in found for each in group for name in each.constants}
    if unknown := constants.keys() - known:
        raise ValueError(
            f"there is no constant {min(unknown)!r}; there are {', '.join(sorted(known))}"
        )
    chosen = []
    for source, group in found:
        for definition in group:
            own = {name: value for name, value in constants.items() if name in definition.constants}
            widths = [{BUS_WIDTH.name: each} for each in BUS_WIDTH.allowed]
            widths = widths if isinstance(definition, Definition) else [{}]
            designs = [definition.configure(**(width | own)) for width in widths]
            name = definition.source if source is definition else os.fspath(source)  # pyright: ignore[reportArgumentType, reportCallIssue]
            name += f":{definition.name}" * (len(group) > 1)
            for design in {each.interface.ports: each for each in designs}.values():
                oracle.require_reference(design, "verification")
                chosen.append(Subject(name, design, device))
    return chosen


def verify_all(
    chosen: Sequence[Subject],
    *,
    count: int = DEFAULT_CASES,
    seed: int = 0,
    coverage: bool = False,
    jobs: int | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """Threads are enough, since the work is in compilers and simulators."""
    stopping = False

    def step() -> None:
        if stopping:
            raise DeviceError("verification was stopped")
        advance()

    pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
    try:
        yield from pool.map(
            lambda each: verify(each, count=count, seed=seed, coverage=coverage, advance=step),
            chosen,
        )
    finally:
        stopping = True
        pool.shutdown(wait=False, cancel_futures=True)
