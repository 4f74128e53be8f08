"""What a host and a simulator process say to each other. Each request but QUIT is echoed."""

import struct
from enum import IntEnum

SOCKET_VARIABLE = "ACCEL_SOCKET"
MESSAGE = struct.Struct("<BQ")


class Request(IntEnum):
    RUN = 0
    """Carries the mailbox's pointer."""
    MAP = 1
    """Carries a size and a descriptor. The answer carries the pointer."""
    UNMAP = 2
    QUIT = 3
