"""From the harness's reports to a fault that says what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from accel_hdl.axi import Burst
from accel_hdl.interface import Interface, Pin

from . import deadlock
from .deadlock import Wait
from .errors import Fault
from .mailbox import Op, PinState, Rule, Side
from .script import Step
from .shared import Span
from .streaming import Feeder

State = Mapping[str, int]

_NEAR = 1 << 19
"""Buffers lie at least twice as far apart, so an address this near can mean only one."""

# {request} is AR or AW, and {data} R or W.
_AT_REQUEST = {
    Rule.REQUEST_DROPPED: ("VALID dropped", "{request}VALID of {port} fell before {request}READY"),
    Rule.REQUEST_CHANGED: (
        "payload changed",
        "{request} of {port} changed while {request}VALID waited for {request}READY",
    ),
    Rule.CROSSES_PAGE: ("burst across 4 KiB", "{burst} on {request} of {port} leaves its page"),
    Rule.TOO_WIDE: ("illegal burst", "{burst} on {request} is wider than {port}"),
    Rule.BAD_BURST: (
        "illegal burst",
        "{burst} on {request} of {port}: FIXED takes at most 16 beats, WRAP 2, 4, 8 or 16 aligned "
        "ones, and type 3 is reserved",
    ),
}
_AT_BEAT = {
    Rule.DATA_DROPPED: ("VALID dropped", "WVALID of {port} fell before WREADY"),
    Rule.DATA_CHANGED: ("payload changed", "W of {port} changed while WVALID waited for WREADY"),
    Rule.WRONG_LAST: ("wrong WLAST", "WLAST of {port} {last}"),
    Rule.STRAY_STROBE: (
        "stray strobe",
        "WSTRB of {port} has a lane outside the beat's address and size",
    ),
    Rule.OPEN_AT_DONE: ("done too early", "the kernel said done while, on {port}, {waiting}"),
    Rule.UNKNOWN_DATA: ("X on the bus", "a strobed byte of WDATA of {port} is X or Z"),
}
_ANYWHERE = {
    Rule.UNKNOWN_REQUEST: ("X on the bus", "{request} of {port} is X or Z while it is valid"),
    Rule.UNKNOWN_HANDSHAKE: ("X on the bus", "a handshake or strobe of {port} is X or Z"),
}
_ON_A_STREAM = {
    Rule.OUT_OF_BOUNDS: ("write out of bounds", "{port} sent more than its {size} bytes"),
    Rule.DATA_DROPPED: ("VALID dropped", "TVALID of {port} fell before TREADY"),
    Rule.DATA_CHANGED: ("payload changed", "{port} changed while TVALID waited for TREADY"),
    Rule.STRAY_STROBE: ("gap in TKEEP", "the bytes that {port} keeps must be a packet's first"),
    Rule.OPEN_AT_DONE: ("done too early", "the kernel said done while {port} offered a packet"),
    Rule.UNKNOWN_DATA: ("X on the bus", "a kept byte of TDATA of {port} is X or Z"),
    Rule.UNKNOWN_HANDSHAKE: _ANYWHERE[Rule.UNKNOWN_HANDSHAKE],
}


@dataclass(frozen=True)
class Diagnosis:
    interface: Interface
    spans: Mapping[str, Span]
    report: State
    sides: Sequence[tuple[Side, State]]
    step: Step
    streams: Sequence[Feeder]
    pins: Mapping[Pin, PinState]

    def fault(self) -> Fault:
        rule = self.report["rule"]
        if rule == Rule.VALID_IN_RESET:
            return self._fault("VALID in reset", "a VALID is high in reset or in the cycle after")
        for side, state in self.sides:
            if state["rule"] == Rule.OUT_OF_BOUNDS:
                return self._out_of_bounds(side, state)
            if state["rule"]:
                return self._protocol(side, state)
        for each in self.streams:
            if each.state["rule"]:
                title, detail = _ON_A_STREAM[Rule(each.state["rule"])]
                detail = detail.format(port=each.side.name, size=each.size)
                offset = (
                    each.size if each.state["rule"] == Rule.OUT_OF_BOUNDS else each.state["bytes"]
                )
                return self._fault(title, detail, each.name, offset)
        if rule == Rule.WATCHDOG:
            return self._deadlock() or self._watchdog()
        return self._fault("X on the bus", "the control port or the interrupt is X or Z")

    def _fault(
        self, rule: str, detail: str, argument: str | None = None, offset: int | None = None
    ) -> Fault:
        return Fault(self.interface.name, rule, detail, argument, offset, self.report["cycles"])

    def _place(self, side: Side, address: int | None) -> tuple[str | None, int | None]:
        """The argument that an address is in or near, and the offset from its start."""
        own = [each.name for each in self.interface.buffers_on(side.port)]
        if address is not None:
            offsets = {name: address - span.address for name, span in self.spans.items()}
            misses = {n: max(0, -at, at + 1 - self.spans[n].size) for n, at in offsets.items()}
            name = min(misses, key=lambda name: (misses[name], name not in own))
            if misses[name] < _NEAR:
                return name, offsets[name]
        return (own[0] if len(own) == 1 else None), None

    def _out_of_bounds(self, side: Side, state: State) -> Fault:
        address = state["address"]
        if side.writes:
            lane = (state["lanes"] & -state["lanes"]).bit_length() - 1
            address += lane - address % side.port.word_bytes
        verb = "write" if side.writes else "read"
        did = f"{side.port.name} {'wrote' if side.writes else 'read'} address {address:#x}"
        name, offset = self._place(side, address)
        if name is None or offset is None:
            for each in side.buffers:
                span = self.spans[each.name]
                offset = (
                    address - span.address + side.port.word_bytes
                ) % 2**32 - side.port.word_bytes
                if address < 2**32 <= span.address and offset < span.size:
                    detail = f"{did}, which lacks the upper half of {span.address + offset:#x}"
                    return self._fault("address cut to 32 bits", detail, each.name, max(0, offset))
            offset = name and address - self.spans[name].address
            return self._fault(
                f"{verb} out of bounds", f"{did}, far from every buffer", name, offset or None
            )
        size = self.spans[name].size
        if not 0 <= offset < size:
            where = "before the start" if offset < 0 else "past the end"
            detail = f"{did}, {where} of the {size} bytes of {name!r}"
            return self._fault(f"{verb} out of bounds", detail, name, offset)
        outputs = [each.name for each in self.interface.outputs]
        if side.writes and not (name in outputs and self.spans[name].writable):
            return self._fault("write to an input", f"{did}, inside {name!r}", name, offset)
        return self._fault("wrong port", f"{did}, in {name!r}, which is not on it", name, offset)

    def _protocol(self, side: Side, state: State) -> Fault:
        rule = Rule(state["rule"])
        kind = {each.value: each.name for each in Burst}.get(state["request_burst"], "type 3")
        beats, size = state["request_length"] + 1, 2 ** state["request_size"]
        words = {
            "port": side.port.name,
            "request": "AW" if side.writes else "AR",
            "burst": f"a burst ({kind}, {beats} x {size} bytes from {state['request_address']:#x})",
            "waiting": _waiting(side, state),
            "last": f"came {state['remaining']} beat(s) before the end of its burst"
            if state["remaining"]
            else "is low on the last beat of its burst",
        }
        title, detail = (_AT_REQUEST | _AT_BEAT | _ANYWHERE)[rule]
        address = state["request_address" if rule in _AT_REQUEST else "address"]
        name, offset = self._place(side, None if rule in _ANYWHERE else address)
        if rule == Rule.OPEN_AT_DONE or (offset is None and rule in _AT_BEAT):
            offset = state["bytes"]
        return self._fault(title, detail.format(**words), name, offset)

    def _deadlock(self) -> Fault | None:
        """Among the stages of a fused pipeline, told from the fill of its FIFOs."""
        waits = []
        for pin, state in self.pins.items():
            name = f"the FIFO to {pin.label} ({pin.depth} elements)"
            if pin.depth and state.value >= pin.depth:
                waits.append(Wait(pin.writer, pin.reader, name, True))
            elif pin.depth and not state.value:
                waits.append(Wait(pin.reader, pin.writer, name, False))
        cycle = deadlock.cycle_in(waits)
        return self._fault("deadlock", deadlock.describe(cycle)) if cycle else None

    def _watchdog(self) -> Fault:
        lead = f"no data moved for {self.interface.watchdog} cycles"
        if self.step[1] not in (Op.WAIT, Op.POLL, Op.RUN):
            detail = f"{lead}: the control port does not answer at offset {self.step[0]:#x}"
            return self._fault("watchdog", detail)
        lines, stuck = [], []
        for side, state in self.sides:
            size = sum(self.spans[each.name].size for each in side.buffers)
            moved = (
                f"{'wrote' if side.writes else 'read'} {min(size, state['bytes'])} of {size} bytes"
            )
            waiting = _waiting(side, state)
            lines.append(f"{side.port.name} {moved}, and {waiting or 'asks for nothing'}")
            if waiting or state["bytes"] < size:
                stuck.append((not waiting, self._place(side, None)[0], state["bytes"]))
        for each in self.streams:
            count, offered = each.state["bytes"], each.state["valid"]
            waiting = "T waits for the kernel's TREADY" if offered and not each.side.writes else ""
            verb, total = (
                "sent" if each.side.writes else "took",
                f" of {each.size}" * bool(each.size),
            )
            lines.append(
                f"{each.side.name} {verb} {count}{total} bytes, and {waiting or 'is idle'}"
            )
            if not each.complete:
                stuck.append((not waiting, each.name, count))
        _, name, offset = min(stuck, key=lambda each: each[0], default=(True, None, None))
        advice = "A kernel must consume its inputs and end its outputs; a slow one sets watchdog="
        detail = f"{lead}, and the kernel is not done: {'; '.join(lines)}. {advice}"
        return self._fault("watchdog", detail, name, offset)


def _waiting(side: Side, state: State) -> str:
    """Which channel of one half of a port waits on what, or nothing if all are idle."""
    if not side.writes:
        if state["data_waits"]:
            return "R waits for the kernel's RREADY"
        return "a read burst is open" if state["burst_open"] or state["request_waits"] else ""
    announced = state["burst_open"] or state["request_waits"]
    if state["data_waits"]:
        return "a write burst is open" if announced else "W waits for the kernel's AWVALID"
    if announced:
        return "AW waits for the kernel's WVALID"
    return "B waits to be taken with BREADY" if state["response_waits"] else ""
