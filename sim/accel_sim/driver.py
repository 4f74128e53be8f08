"""Launching a kernel on one simulator."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from accel_hdl.axi import PAGE_BYTES
from accel_hdl.interface import Interface, Pin

from . import script, shared
from .diagnosis import Diagnosis
from .errors import DeviceError, Fault
from .mailbox import LAUNCH_SETTINGS, Mailbox, Op, PinState, Rule, Side, StreamSide
from .progress import Activity
from .shared import Span
from .simulators import TICK_SECONDS, Model, Recordings
from .streaming import Feeder, Pacer, Plumbing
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
    pins: Mapping[Pin, PinState]


class Driver:
    """After a :class:`Fault` it resets the kernel and goes on. After anything else, close it."""

    def __init__(
        self, interface: Interface, model: Model, recordings: Recordings, *, spare_bytes: int = 0
    ) -> None:
        self._interface, self._model = interface, model
        self._mailbox = Mailbox(interface)
        self._segment, self._pages = shared.anonymous(
            "accel-mailbox", self._mailbox.size + spare_bytes
        )
        self._control = script.control_steps(interface)
        self._needs_reset = True
        self.simulator = model.start(self._segment, recordings)

    def launch(
        self,
        spans: Mapping[str, Span],
        scalars: Mapping[str, int],
        memory: MemoryModel,
        check_cancelled: Callable[[], None],
        plumbing: Plumbing | None = None,
    ) -> Counters:
        """A stream argument is served by ``plumbing`` if it has no span."""
        interface, pages = self._interface, self._pages
        if any(port.address_width < 64 for port in interface.ports):
            spans = _below_4_gib(interface, spans)
        for number, side in enumerate(self._mailbox.sides):
            regions = b"".join([self._region(side, spans[each.name]) for each in side.buffers])
            timing = side_settings(self._memory_of(side, memory), number)
            pages[side.settings_at : side.report_at] = timing + regions
        feeders = []
        for number, side in enumerate(self._mailbox.streams, len(self._mailbox.sides)):
            pages[side.settings_at : side.window_at] = side_settings(
                self._memory_of(side, memory), number
            )
            if span := spans.get(side.argument.name):
                size = span.size * (span.writable or not side.writes)
                feeders.append(
                    Feeder(side, pages, (self.simulator.attach(span.segment) + span.offset, size))
                )
            elif plumbing:
                feeders.append(Feeder(side, pages, plumbing.ends[side.argument.name]))
        registers = {name: span.address for name, span in spans.items()} | dict(scalars)
        steps = script.ENABLE_INTERRUPT * (self._needs_reset and interface.interrupt)
        for each in interface.buffers:
            if each.form == "either" and not spans[each.name].size:
                registers[each.name] = scalars[each.number]
            elif each.form == "window" and each.readable:
                steps += script.window_writes(each, spans[each.name].content.raw)
        steps += script.argument_writes(interface, registers) + self._control

        patience = 2 * memory.latency + _STALL_ALLOWANCE * bool(memory.stall)
        answers, counters = self._play(steps, spans, patience, check_cancelled, feeders, plumbing)
        script.check_responses(interface, answers, counters.cycles)
        for each in interface.windows:
            if each.writable and spans[each.name].writable:
                spans[each.name].content.raw = script.window_content(each, answers)
        return counters

    def access_registers(self, steps: list[script.Step]) -> dict[int, int]:
        """Play steps that start nothing, and return what was read last at each offset."""
        answers, _ = self._play(steps, {}, 0, lambda: None)
        self._needs_reset = True
        return answers

    def _play(
        self,
        steps: list[script.Step],
        spans: Mapping[str, Span],
        allowance: int,
        check_cancelled: Callable[[], None],
        feeders: Sequence[Feeder] = (),
        plumbing: Plumbing | None = None,
    ) -> tuple[dict[int, int], Counters]:
        interface, pages, mailbox = self._interface, self._pages, self._mailbox
        steps = [*steps, (0, Op.END, 0)]
        end = mailbox.script_at + 8 * len(steps)
        pages[mailbox.script_at : end] = script.pack(steps)
        watchdog = interface.watchdog + allowance
        settings = {
            "watchdog": watchdog,
            "reset": self._needs_reset,
            "report_mask": self._model.report_interval - 1,
        }
        pacer = Pacer(feeders, plumbing, watchdog)

        def run(**more: int) -> dict[str, int]:
            pages[: LAUNCH_SETTINGS.size] = LAUNCH_SETTINGS.pack(**settings, **more)
            for each in feeders:
                each.refill()
            self.simulator.run(tick)
            for each in feeders:
                each.collect()
            return mailbox.state(pages)

        self._needs_reset = True
        began = time.perf_counter()
        with Activity(f"Running {interface.name}") as activity:
            tick = self._watcher(activity, spans, check_cancelled)
            report = run(patience=pacer.patience)
            try:
                while report["paused"] and pacer.go_on(report["now"], report["waited"]):
                    check_cancelled()
                    report = run(patience=pacer.patience)
            except Fault:
                run(abandon=1)
                raise
            if report["paused"]:
                run(abandon=1)
                report["cycles"] -= pacer.silent
                unread = [each for each in feeders if each.state["valid"] and not each.side.writes]
                report["rule"] = Rule.WATCHDOG if unread or not interface.free_running else 0
        seconds = time.perf_counter() - began
        for span in spans.values():
            if not span.segment.lasting:
                self.simulator.detach(span.segment)

        sides = [(side, side.state(pages)) for side in mailbox.sides]
        states = [*sides, *((each.side, each.state) for each in feeders)]
        pins = {side.pin: side.state(pages, report["started"]) for side in mailbox.pins}
        if report["rule"] or any(state["rule"] for _, state in states):
            raise Diagnosis(
                interface, spans, report, sides, steps[report["step"]], feeders, pins
            ).fault()
        self._needs_reset = False
        values = memoryview(pages[mailbox.script_at : end]).cast("I")[1::2]
        answers = {
            at: value for (at, op, _), value in zip(steps, values, strict=True) if op == Op.READ
        }
        traffic = [Traffic(s.port.name, s.writes, r["beats"], r["bytes"]) for s, r in states]
        return answers, Counters(report["cycles"], tuple(traffic), seconds, pins)

    def _memory_of(self, side: Side | StreamSide, memory: MemoryModel) -> MemoryModel:
        return memory

    def _region(self, side: Side, span: Span) -> bytes:
        size = side.port.word_bytes
        first_page, first = divmod(span.address, PAGE_BYTES)
        last_page, last = divmod(span.address + span.size - 1, PAGE_BYTES)
        stored = self.simulator.attach(span.segment) + span.offset
        every = (1 << size) - 1 if span.size and (span.writable or not side.writes) else 0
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
            total = sum(span.size for span in spans.values())
            activity.show(min(1, moved / max(1, total)), f"{report['cycles']:,} cycles")

        return tick


def _below_4_gib(interface: Interface, spans: Mapping[str, Span]) -> dict[str, Span]:
    """The same buffers at addresses that a 32-bit port reaches, still 1 MiB apart."""
    placed, free = {}, 0x1000_0000
    for name, span in spans.items():
        placed[name] = span._replace(address=free + span.address % PAGE_BYTES)
        free += (span.size >> 20) + 3 << 20
    if free > 2**32:
        raise ValueError(f"the buffers of {interface.name!r} pass the 4 GiB that its ports reach")
    return placed
