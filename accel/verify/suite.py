"""Verifying many kernels and bus widths, side by side."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from accel_hdl import catalogue
from accel_hdl.definition import BUS_WIDTH, Definition
from accel_sim import oracle
from accel_sim.errors import DeviceError

from ..jobs import Jobs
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
    jobs: Jobs | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Iterator[Outcome]:
    """In order, by default on all cores. Local jobs call ``advance`` after each case."""
    with contextlib.nullcontext(jobs) if jobs else Jobs() as pool:

        def step() -> None:
            if pool.closed.is_set():
                raise DeviceError("verification was stopped")
            advance()

        job = partial(_verify, count=count, seed=seed, coverage=coverage)
        job = partial(job, advance=step) if pool.is_local else job
        results = pool.in_order(partial(job, subject) for subject in chosen)
        for subject, findings in zip(chosen, results, strict=True):
            yield Outcome(subject, **findings)


def _verify(subject: Subject, **options: Any) -> dict[str, Any]:
    """All of the outcome but its subject, which need not travel back."""
    outcome = verify(subject, **options)
    return {name: value for name, value in vars(outcome).items() if name != "subject"}
