"""Verifying one subject: run its cases, and boil a failure down."""

import collections
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from accel_sim.errors import DeviceError, Fault

from ..tracebacks import describe_exception
from .cases import Case, Generator
from .coverage import Coverage, read_coverage
from .registers import check_shell
from .session import Subject, attempt

SHRINK_SECONDS = 15
HISTORY = 64
"""Earlier launches that are kept, in case a failure needs the state that they left."""
_SCALES = {"verilator": 1, "icarus": 0.1, "amaranth": 0.05}


@dataclass
class Outcome:
    subject: Subject
    passed: int = 0
    seconds: float = 0
    fault: Fault | None = None
    launches: Sequence[Case] = ()
    """From power-up to the fault."""
    error: str | None = None
    """Why the cases could not run."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def ok(self) -> bool:
        return self.fault is None and self.error is None


def verify(
    subject: Subject,
    *,
    count: int,
    seed: int = 0,
    coverage: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> Outcome:
    """Launches follow each other with no reset between them. ``advance`` is called after each."""
    outcome, began = Outcome(subject), time.perf_counter()
    history: collections.deque[Case] = collections.deque(maxlen=HISTORY)
    design = subject.design
    generator = Generator(design.interface, seed, _SCALES[subject.device], design.draw)
    with tempfile.TemporaryDirectory() as scratch:
        counts = Path(scratch, "coverage.dat") if coverage else None
        try:
            with subject.powered_up(coverage=counts) as kernel:
                for case in generator.cases(count):
                    history.append(case)
                    if fault := attempt(kernel, case):
                        outcome.fault, outcome.launches = fault, list(history)
                        break
                    outcome.passed += 1
                    advance()
                else:
                    check_shell(kernel, history[-1])
        except Exception as error:  # a user's datapath or reference may raise anything
            plain = isinstance(error, DeviceError)
            outcome.error = str(error) if plain else describe_exception(error)
        if counts and counts.exists():
            outcome.coverage = read_coverage(counts)
    outcome.seconds = time.perf_counter() - began
    return outcome


def minimize(outcome: Outcome) -> None:
    """Replace the launches by as few, and as small, as break the same rule from power-up."""
    from .shrink import Shrinker

    subject, original = outcome.subject, outcome.fault
    assert original is not None

    def same(fault: Fault | None) -> bool:
        return fault is not None and fault.rule == original.rule

    def reproduces(launches: Sequence[Case]) -> bool:
        return same(subject.replay(launches))

    interface, last = subject.design.interface, outcome.launches[-1]
    if reproduces([last]):
        with subject.powered_up() as kernel:
            small = Shrinker(interface, lambda case: same(attempt(kernel, case)), SHRINK_SECONDS)(
                last
            )
        candidates = [[small], [last]]
    elif reproduces([last, last]):
        twice = Shrinker(interface, lambda case: reproduces([case, case]), SHRINK_SECONDS)(last)
        candidates = [[twice, twice]]
    else:
        candidates = [outcome.launches[-count:] for count in (2, 4, 16)]
    for launches in candidates:
        if same(fault := subject.replay(launches)):
            outcome.fault, outcome.launches = fault, launches
            return
