"""The cocotb test that runs inside a simulator process and serves its host.

Python wakes once for each launch, never for a clock, and no data crosses the socket.
"""

import mmap
import os
import socket
from typing import Any

import cocotb
from cocotb.handle import Immediate
from cocotb.triggers import Timer

from ..shared import pointer_to
from . import MESSAGE, SOCKET_VARIABLE, Request


@cocotb.test()
async def serve(dut: Any) -> None:
    host = socket.socket(fileno=int(os.environ[SOCKET_VARIABLE]))
    mapped: dict[int, mmap.mmap] = {}
    go, mailbox, answered = dut.go, dut.mailbox, dut.done.value_change
    phase = pointer = 0
    await Timer(1, "step")
    while True:
        message, descriptors, _, _ = socket.recv_fds(host, MESSAGE.size, 1)
        request, value = MESSAGE.unpack(message) if message else (Request.QUIT, 0)
        if request == Request.RUN:
            phase ^= 1
            if value != pointer:
                mailbox.value, pointer = Immediate(value), value
            go.value = Immediate(phase)
            await answered
        elif request == Request.MAP:
            pages = mmap.mmap(descriptors[0], value)
            os.close(descriptors[0])
            value = pointer_to(pages)
            mapped[value] = pages
        elif request == Request.UNMAP:
            mapped.pop(value).close()
        else:
            return
        host.send(MESSAGE.pack(request, value))
