"""Launching a kernel on one simulator."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from accel_hdl.axi import PAGE_BYTES
from accel_hdl.interface import Interface

from . import script, shared
from .diagnosis import Diagnosis
from .errors import DeviceError
from .mailbox import LAUNCH_SETTINGS, Mailbox, Side
from .progress import Activity
from .shared import Span
from .simulators import TICK_SECONDS, Model, Recordings
from .timing import MemoryModel, side_settings

STUCK_SECONDS = 120
"""How long a simulator's clock may stand still, as in a combinational loop."""
_STALL_ALLOWANCE = 1000
"""Cycles that the watchdog adds for memory that pauses, which is not the kernel's fault."""


class Traffic(NamedTuple):
    """One direction of one port. Reads count whole beats; writes count strobed bytes."""

    port: str
    writes: bool
    beats: int
    bytes: int


@dataclass(frozen=True, slots=True)
class Counters:
    cycles: int
    """From the write that starts the kernel to its interrupt."""
    traffic: tuple[Traffic, ...]
    seconds: float
    """On the host's clock."""


class Driver:
    """After a :class:`Fault` it resets the kernel and goes on. After anything else, close it."""

    def __init__(self, interface: Interface, model: Model, recordings: Recordings) -> None:
        self._interface, self._model = interface, model
        self._mailbox = Mailbox(interface)
        self._segment, self._pages = shared.anonymous("accel-mailbox", self._mailbox.size)
        self._control = script.control_steps(interface)
        self._packed_control = b"".join(script.STEP.pack(*step) for step in self._control)
        self._needs_reset = True
        self.simulator = model.start(self._segment, recordings)

    def launch(
        self,
        spans: Mapping[str, Span],
        scalars: Mapping[str, int],
        memory: MemoryModel,
        check_cancelled: Callable[[], None],
    ) -> Counters:
        interface, pages, mailbox = self._interface, self._pages, self._mailbox
        settings = LAUNCH_SETTINGS.pack(
            watchdog=interface.watchdog
            + 2 * memory.latency
            + _STALL_ALLOWANCE * bool(memory.stall),
            reset=self._needs_reset,
            report_mask=self._model.report_interval - 1,
        )
        pages[: len(settings)] = settings
        for number, side in enumerate(mailbox.sides):
            regions = [self._region(side, spans[each.name]) for each in side.buffers]
            pages[side.settings_at : side.report_at] = side_settings(memory, number) + b"".join(
                regions
            )
        registers = {name: span.address for name, span in spans.items()} | dict(scalars)
        writes = script.argument_writes(interface, registers)
        steps = b"".join([script.STEP.pack(*step) for step in writes]) + self._packed_control
        end = mailbox.script_at + len(steps)
        pages[mailbox.script_at : end] = steps

        self._needs_reset = True
        began = time.perf_counter()
        with Activity(f"Running {interface.name}") as activity:
            self.simulator.run(self._watcher(activity, spans, check_cancelled))
        seconds = time.perf_counter() - began
        for span in spans.values():
            if not span.segment.lasting:
                self.simulator.detach(span.segment)

        report = mailbox.state(pages)
        sides = [(side, side.state(pages)) for side in mailbox.sides]
        if report["rule"] or any(state["rule"] for _, state in sides):
            step = script.Step(*[*writes, *self._control][report["step"]])
            raise Diagnosis(interface, spans, report, sides, step).fault()
        self._needs_reset = False
        if interface.error_offset is not None:
            _, _, errors = script.STEP.unpack_from(pages, end - 2 * script.STEP.size)
            script.check_responses(interface, errors, report["cycles"])
        traffic = [Traffic(s.port.name, s.writes, r["beats"], r["bytes"]) for s, r in sides]
        return Counters(report["cycles"], tuple(traffic), seconds)

    def _region(self, side: Side, span: Span) -> bytes:
        size = side.port.word_bytes
        first_page, first = divmod(span.address, PAGE_BYTES)
        last_page, last = divmod(span.address + span.size - 1, PAGE_BYTES)
        stored = self.simulator.attach(span.segment) + span.offset
        every = (1 << size) - 1 if span.size else 0
        return side.region.pack(
            first_page=first_page,
            last_page=last_page,
            shift=stored // PAGE_BYTES - first_page,
            first_word=first // size,
            last_word=last // size,
            first_keep=every << first % size,
            last_keep=every >> size - 1 - last % size,
        )

    def _watcher(
        self, activity: Activity, spans: Mapping[str, Span], check_cancelled: Callable[[], None]
    ) -> Callable[[], None]:
        seen, still = None, 0

        def tick() -> None:
            nonlocal seen, still
            check_cancelled()
            report = self._mailbox.state(self._pages)
            seen, still = report["now"], still + 1 if report["now"] == seen else 0
            if still * TICK_SECONDS > STUCK_SECONDS:
                raise DeviceError(
                    f"the clock of {self._interface.name!r} has stood still for {STUCK_SECONDS} s "
                    f"after cycle {report['cycles']}; is there a combinational loop?"
                )
            sides = self._mailbox.sides
            moved = sum(s.state(self._pages)["bytes"] for s in sides)
            total = sum(spans[each.name].size for side in sides for each in side.buffers)
            activity.show(min(1, moved / max(1, total)), f"{report['cycles']:,} cycles")

        return tick
