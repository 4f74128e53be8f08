"""The shared page through which the host and the harness talk, and the records in it.

The host writes settings and a script of register accesses, and lets the clock run. The harness
writes its reports when it stops, and now and then before that.
"""

import struct
from enum import IntEnum
from mmap import mmap
from typing import NamedTuple

from accel_hdl.interface import Interface, Pin, Port

POISON = 0xA5
"""What a kernel reads in the bytes of a bus word that lie outside its buffer."""
STALL_STEPS = 64
"""Stall probabilities are multiples of 1 / STALL_STEPS."""


class Record:
    """Named bit fields, each starting at a multiple of 32 bits, which Verilator reads for free."""

    def __init__(self, **widths: int) -> None:
        self.fields: dict[str, tuple[int, int]] = {}
        self.width = 0
        for name, width in widths.items():
            self.fields[name] = (self.width, width)
            self.width += -(-width // 32) * 32
        self.size = self.width // 8

    def pack(self, **values: int) -> bytes:
        bits = 0
        for name, value in values.items():
            offset, width = self.fields[name]
            bits |= (value & ((1 << width) - 1)) << offset
        return bits.to_bytes(self.size, "little")

    def unpack(self, memory: mmap, address: int) -> dict[str, int]:
        bits = int.from_bytes(memory[address : address + self.size], "little")
        return {
            name: (bits >> offset) & ((1 << width) - 1)
            for name, (offset, width) in self.fields.items()
        }


class Op(IntEnum):
    """Steps of a script. Each is two 32-bit words: ``op << 24 | offset``, then a value."""

    END = 0
    WRITE = 1
    START = 2
    """A write that also starts the cycle count."""
    READ = 3
    """Replaces the step's value with the register's."""
    WAIT = 4
    """Until the interrupt. This and POLL end the cycle count."""
    POLL = 5
    """Reads until the register has one of the value's bits set."""
    WRITE_BYTE = 6
    """With only the strobe of the offset's own byte."""
    RUN = 7
    """Lets a free-running kernel run, until the host abandons it in a pause."""


class Rule(IntEnum):
    """What the harness caught."""

    NONE = 0
    OUT_OF_BOUNDS = 1
    REQUEST_DROPPED = 2
    REQUEST_CHANGED = 3
    DATA_DROPPED = 4
    DATA_CHANGED = 5
    CROSSES_PAGE = 6
    TOO_WIDE = 7
    BAD_BURST = 8
    WRONG_LAST = 9
    STRAY_STROBE = 10
    OPEN_AT_DONE = 11
    VALID_IN_RESET = 12
    UNKNOWN_HANDSHAKE = 13
    UNKNOWN_REQUEST = 14
    UNKNOWN_DATA = 15
    WATCHDOG = 16


LAUNCH_SETTINGS = Record(watchdog=48, patience=48, reset=1, abandon=1, report_mask=16)
LAUNCH_REPORT = Record(now=48, started=48, ended=48, waited=48, rule=5, step=24, paused=1)
SIDE_SETTINGS = Record(
    latency=16,
    seed=32,
    request_stall=6,
    data_stall=6,
    response_stall=6,
    stalls=1,
    waits_for_data=1,
    fails=1,
)
WINDOW = Record(base=64, end=48, ends=1, open=1)
"""Of a stream: the address of position 0, and where it stops. An ``open`` one may move on."""
STREAM_REPORT = Record(beats=48, bytes=48, rule=5, ended=1, hungry=1, valid=1, ready=1)
PIN_REPORT = Record(value=64, peak=64, changes=48)
SHORT_PATIENCE = 64
"""Silent cycles after which a hungry stream pauses the harness."""
STAGING_BYTES = 1 << 18
PIN_LOG_ENTRIES = 4096


def region_record(port: Port) -> Record:
    """A buffer: its first and last bus words, and how many pages away the store keeps it."""
    return Record(
        first_page=52,
        last_page=52,
        shift=52,
        first_word=12,
        last_word=12,
        first_keep=port.word_bytes,
        last_keep=port.word_bytes,
    )


def side_report(port: Port) -> Record:
    """The state of the read or the write half of a port."""
    return Record(
        beats=48,
        bytes=48,
        unstrobed=48,
        burst_valid=1,
        beat_bytes=7,
        rule=5,
        request_address=64,
        request_length=8,
        request_size=3,
        request_burst=2,
        address=64,
        remaining=8,
        lanes=port.word_bytes,
        request_waits=1,
        burst_open=1,
        data_waits=1,
        response_waits=1,
    )


class Side:
    """Where the records of one half of a port lie."""

    def __init__(self, interface: Interface, port: Port, writes: bool, address: int) -> None:
        self.port, self.writes = port, writes
        self.name = f"{port.name}_{'write' if writes else 'read'}"
        self.buffers = [each for each in interface.buffers_on(port) if each.writable or not writes]
        self.region, self.report = region_record(port), side_report(port)
        self.settings_at = address
        self.regions_at = self.settings_at + SIDE_SETTINGS.size
        self.report_at = self.regions_at + len(self.buffers) * self.region.size
        self.end = self.report_at + self.report.size

    def state(self, mailbox: mmap) -> dict[str, int]:
        """The report, with ``beats`` and ``bytes`` corrected to those that have moved."""
        state = self.report.unpack(mailbox, self.report_at)
        to_come = (state["remaining"] + 1) * state["burst_valid"]
        state["beats"] -= to_come
        state["bytes"] -= to_come * (state["beat_bytes"] + 1) + state["unstrobed"]
        return state


class StreamSide:
    """Where the records of a stream port lie, and the packets on their way to or from a pipe."""

    def __init__(self, interface: Interface, port: Port, address: int) -> None:
        self.port, self.writes, self.name = port, port.writes, port.name
        (self.argument,) = interface.buffers_on(port)
        self.settings_at = address
        self.window_at = self.settings_at + SIDE_SETTINGS.size
        self.report_at = self.window_at + WINDOW.size
        self.staging_at = self.report_at + STREAM_REPORT.size
        self.end = self.staging_at + STAGING_BYTES


class PinState(NamedTuple):
    value: int
    peak: int
    changes: list[tuple[int, int]]
    """The cycle and the new value of each, as far back as the log reaches."""


class PinSide:
    """Where a pin's report lies, and the ring of its changes: a cycle and a value each."""

    def __init__(self, pin: Pin, address: int) -> None:
        self.pin, self.report_at = pin, address
        self.log_at = self.report_at + PIN_REPORT.size
        self.end = self.log_at + (0 if pin.depth else 16 * PIN_LOG_ENTRIES)

    def state(self, mailbox: mmap, started: int) -> PinState:
        report = PIN_REPORT.unpack(mailbox, self.report_at)
        kept = range(max(0, report["changes"] - PIN_LOG_ENTRIES), report["changes"])
        log = [
            struct.unpack_from("<QQ", mailbox, self.log_at + 16 * (i % PIN_LOG_ENTRIES))
            for i in kept
        ]
        return PinState(report["value"], report["peak"], [(now - started, v) for now, v in log])


class Mailbox:
    """The layout for one interface."""

    SETTINGS_AT = 0
    REPORT_AT = LAUNCH_SETTINGS.size

    def __init__(self, interface: Interface) -> None:
        self.sides: list[Side] = []
        address = self.REPORT_AT + LAUNCH_REPORT.size
        self.streams: list[StreamSide] = []
        self.pins: list[PinSide] = []
        for port in interface.ports:
            if port.stream:
                self.streams.append(StreamSide(interface, port, address))
                address = self.streams[-1].end
                continue
            for writes in [False] * port.reads + [True] * port.writes:
                self.sides.append(Side(interface, port, writes, address))
                address = self.sides[-1].end
        for pin in interface.pins:
            self.pins.append(PinSide(pin, address))
            address = self.pins[-1].end
        self.halves = [*self.sides, *self.streams]
        """Each direction of each port."""
        self.script_at = -(-address // 8) * 8
        # Eight bytes a step: room to write and to read every byte of the registers on its own.
        self.size = self.script_at + (16 << max(4, interface.control_width))

    def state(self, mailbox: mmap) -> dict[str, int]:
        """The launch's report, and the ``cycles`` for which the kernel has run."""
        state = LAUNCH_REPORT.unpack(mailbox, self.REPORT_AT)
        started = state["started"]
        state["cycles"] = (state["ended"] or state["now"]) - started if started else 0
        return state
