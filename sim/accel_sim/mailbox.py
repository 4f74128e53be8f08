"""The shared page through which the host and the harness talk, and the records in it.

The host writes settings and a script of register accesses, and lets the clock run. The harness
writes its reports when it stops, and now and then before that.
"""

from enum import IntEnum
from mmap import mmap

from accel_hdl.interface import Interface, Port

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


LAUNCH_SETTINGS = Record(watchdog=48, reset=1, report_mask=16)
LAUNCH_REPORT = Record(now=48, started=48, ended=48, rule=5, step=24)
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


class Mailbox:
    """The layout for one interface."""

    SETTINGS_AT = 0
    REPORT_AT = LAUNCH_SETTINGS.size

    def __init__(self, interface: Interface) -> None:
        self.sides: list[Side] = []
        address = self.REPORT_AT + LAUNCH_REPORT.size
        for port in interface.ports:
            for writes in [False] * port.reads + [True] * port.writes:
                self.sides.append(Side(interface, port, writes, address))
                address = self.sides[-1].end
        self.script_at = -(-address // 8) * 8
        # Eight bytes a step: room to write and to read every byte of the registers on its own.
        self.size = self.script_at + (16 << interface.control_width)

    def state(self, mailbox: mmap) -> dict[str, int]:
        """The launch's report, and the ``cycles`` for which the kernel has run."""
        state = LAUNCH_REPORT.unpack(mailbox, self.REPORT_AT)
        started = state["started"]
        state["cycles"] = (state["ended"] or state["now"]) - started if started else 0
        return state
