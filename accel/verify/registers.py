"""What launches do not show of the shell: its registers, and that it reports error responses."""

from dataclasses import replace

from accel_hdl.register_map import Control, Register
from accel_sim.errors import DeviceError
from accel_sim.mailbox import Op
from accel_sim.script import Step
from accel_sim.timing import MemoryModel

from ..hdl_device import HdlExecutable
from ..kernel import Kernel
from .cases import Case
from .session import attempt


def check_shell(kernel: Kernel, case: Case) -> None:
    """``case`` is any that passed. A foreign kernel promises neither of the two."""
    interface, executable = kernel.interface, kernel._executable
    if interface.error_offset is None or not isinstance(executable, HdlExecutable):
        return
    fault = attempt(kernel, replace(case, memory=MemoryModel(errors=True)))
    if any(not port.stream for port in interface.ports) != bool(
        fault and fault.rule == "error response"
    ):
        raise DeviceError(f"{interface.name!r} misreports SLVERR from memory: {fault}")

    widths = {Register.GLOBAL_INTERRUPT_ENABLE: 1, Register.INTERRUPT_ENABLE: 2} | {
        each.offset + 4 * word: 32 if each.is_buffer else min(32, 8 * each.element.itemsize)
        for each in interface.arguments
        for word in range(each.register_words)
    }
    for lane in range(4):
        steps: list[Step] = [(Register.CONTROL + lane, Op.WRITE_BYTE, 0)]
        for offset in widths:
            steps += [(offset, Op.WRITE, 0xFFFFFFFF), (offset + lane, Op.WRITE_BYTE, 0)]
        wanted = {at: (2**bits - 1) & ~(0xFF << 8 * lane) for at, bits in widths.items()}
        wanted |= {Register.CONTROL: Control.IDLE, Register.INTERRUPT_STATUS: 0}
        answers = executable.access_registers(steps + [(at, Op.READ, 0) for at in wanted])
        for offset, value in wanted.items():
            if answers[offset] != value:
                raise DeviceError(
                    f"register {offset:#x} of {interface.name!r} reads {answers[offset]:#x}, not "
                    f"{value:#x}, after byte {lane} alone was cleared"
                )
