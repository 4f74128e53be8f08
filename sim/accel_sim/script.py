"""The register accesses of one launch."""

import struct
from collections.abc import Iterable, Mapping

import numpy as np

from accel_hdl.interface import Argument, Interface
from accel_hdl.register_map import Control, Register

from .errors import Fault
from .mailbox import Op

Step = tuple[int, Op, int]
"""An offset, what to do there, and a value."""
ENABLE_INTERRUPT: list[Step] = [
    (Register.GLOBAL_INTERRUPT_ENABLE, Op.WRITE, 1),
    (Register.INTERRUPT_ENABLE, Op.WRITE, 1),
]


def pack(steps: Iterable[Step]) -> bytes:
    words = [word for offset, op, value in steps for word in (offset | op << 24, value)]
    return struct.pack(f"<{len(words)}I", *words)


def argument_writes(interface: Interface, registers: Mapping[str, int]) -> list[Step]:
    """``registers`` has each buffer's address and each scalar's bits."""
    return [
        (each.offset + 4 * word, Op.WRITE, registers[each.name] >> 32 * word & 0xFFFFFFFF)
        for each in interface.arguments
        for word in range(each.register_words)
    ]


def _offsets(window: Argument) -> range:
    return range(window.offset, window.offset + window.window_bytes, 4)


def window_writes(window: Argument, content: bytes) -> list[Step]:
    words = np.frombuffer(content + bytes(-len(content) % 4), "<u4").tolist()
    return [(offset, Op.WRITE, word) for offset, word in zip(_offsets(window), words, strict=True)]


def window_content(window: Argument, answers: Mapping[int, int]) -> bytes:
    """What was read, with elements narrower than their dtype extended to it."""
    words = np.array([answers[offset] for offset in _offsets(window)], "<u4")
    elements = np.frombuffer(words.tobytes()[: window.window_bytes], window.element)
    spare = 8 * window.element.itemsize - (window.bits or 0)
    return (elements << spare >> spare if spare else elements).tobytes()


def control_steps(interface: Interface) -> list[Step]:
    """Start, wait, acknowledge, and read the results that registers hold."""
    if interface.free_running:
        return [(0, Op.RUN, 0)]
    steps: list[Step] = [(Register.CONTROL, Op.START, Control.START)]
    steps.append(
        (0, Op.WAIT, 0) if interface.interrupt else (Register.CONTROL, Op.POLL, Control.DONE)
    )
    if interface.c_style:
        # ap_ctrl_chain holds done, and with it the interrupt, until this. ap_ctrl_hs ignores it.
        steps.append((Register.CONTROL, Op.WRITE, Control.CONTINUE))
    if interface.interrupt:
        steps += [(Register.INTERRUPT_STATUS, Op.WRITE, 1), (Register.CONTROL, Op.READ, 0)]
    if interface.interrupt and interface.c_style:
        # Some HLS releases clear the status on a read, and ignore writes.
        steps.append((Register.INTERRUPT_STATUS, Op.READ, 0))
    reads = [offset for each in interface.windows if each.writable for offset in _offsets(each)]
    reads += [interface.error_offset] if interface.error_offset is not None else []
    return steps + [(offset, Op.READ, 0) for offset in reads]


def check_responses(interface: Interface, answers: Mapping[int, int], cycles: int) -> None:
    """Raise if the kernel's error register says that memory refused a burst."""
    errors = 0 if interface.error_offset is None else answers[interface.error_offset]
    for bit, port in enumerate(interface.ports if errors else ()):
        if errors >> bit & 1:
            detail = f"memory answered {port.name} with SLVERR or DECERR"
            argument = interface.buffers_on(port)[0].name
            raise Fault(interface.name, "error response", detail, argument, cycle=cycles)
