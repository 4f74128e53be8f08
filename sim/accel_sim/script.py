"""The register accesses of one launch."""

import struct
from collections.abc import Mapping
from typing import NamedTuple

from accel_hdl.interface import Control, Interface, Register

from .errors import Fault
from .mailbox import Op

STEP = struct.Struct("<HHI")


class Step(NamedTuple):
    offset: int
    op: Op
    value: int = 0


def argument_writes(
    interface: Interface, registers: Mapping[str, int]
) -> list[tuple[int, Op, int]]:
    """``registers`` has each buffer's address and each scalar's bits."""
    return [
        (each.offset + 4 * word, Op.WRITE, registers[each.name] >> 32 * word & 0xFFFFFFFF)
        for each in interface.arguments
        for word in range(each.register_words)
    ]


def control_steps(interface: Interface) -> list[Step]:
    """Start, wait and acknowledge. The last step before END reads the error register, if any."""
    start = Step(Register.CONTROL, Op.START, Control.START)
    if interface.interrupt:
        steps = [
            Step(Register.GLOBAL_INTERRUPT_ENABLE, Op.WRITE, 1),
            Step(Register.INTERRUPT_ENABLE, Op.WRITE, 1),
            start,
            Step(0, Op.WAIT),
            Step(Register.INTERRUPT_STATUS, Op.WRITE, 1),
            Step(Register.CONTROL, Op.READ),
        ]
    else:
        steps = [start, Step(Register.CONTROL, Op.POLL, Control.DONE)]
    if interface.error_offset is not None:
        steps.append(Step(interface.error_offset, Op.READ))
    return [*steps, Step(0, Op.END)]


def check_responses(interface: Interface, errors: int, cycles: int) -> None:
    """Raise if the kernel's error register says that memory refused a burst."""
    for bit, port in enumerate(interface.ports):
        if errors >> bit & 1:
            detail = f"memory answered {port.name} with SLVERR or DECERR"
            argument = interface.buffers_on(port)[0].name
            raise Fault(interface.name, "error response", detail, argument, cycle=cycles)
