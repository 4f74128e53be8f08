"""The registers that every kernel has."""

from enum import IntEnum, IntFlag


class Register(IntEnum):
    """Offsets that the Vitis kernel contract fixes."""

    CONTROL = 0x00
    GLOBAL_INTERRUPT_ENABLE = 0x04
    INTERRUPT_ENABLE = 0x08
    INTERRUPT_STATUS = 0x0C
    FIRST_ARGUMENT = 0x10


class Control(IntFlag):
    """Bits of the control register."""

    START = 1 << 0
    DONE = 1 << 1
    IDLE = 1 << 2
    READY = 1 << 3
    CONTINUE = 1 << 4
    AUTO_RESTART = 1 << 7
    INTERRUPT = 1 << 9
