"""A simulator in a process of its own, under cocotb."""

import contextlib
import os
import re
import socket
import struct
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache as remember
from pathlib import Path

import find_libpython
from cocotb_tools import config

from .. import cache
from ..errors import DeviceError
from ..process import Child
from ..server import MESSAGE, SOCKET_VARIABLE, Request
from ..shared import Segment
from . import TICK_SECONDS, Recordings

ANSWER_SECONDS = 120
"""How long a simulator may take to start, or to write its recordings and leave."""
_HLS_CHATTER = re.compile(r"^// Interrupt Monitor.*\n", re.MULTILINE)


@remember
def _libpython() -> str:
    if found := os.environ.get("LIBPYTHON_LOC") or find_libpython.find_libpython():
        return found
    raise DeviceError(
        "cocotb needs Python's shared library, and this Python has none; install it (libpython3 "
        "on Debian), or use the amaranth device"
    )


def _entry_point() -> str:
    """Asking cocotb imports all of it, and pytest, which takes as long as a simulator's start."""

    def write(folder: Path) -> None:
        (folder / "entry").write_bytes(os.fsencode(config.pygpi_entry_point()))

    key = (config.libs_dir, sys.version, cache.build_sources())
    return os.fsdecode((cache.cached("cocotb", key, write) / "entry").read_bytes())


def cocotb_environment(base: Mapping[str, str], top: str, module: str) -> dict[str, str]:
    """What cocotb's runner would set, to run the tests of ``module`` on ``top``."""
    return {
        **base,
        "GPI_USERS": f"{_libpython()};{_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path),
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": module,
    }


@dataclass(frozen=True)
class RemoteModel:
    name: str
    command: Sequence[str | Path]
    env: Mapping[str, str]
    folder: Path
    """Where it runs, and the kernel's data files are. Not the user's: cocotb imports from there."""
    log: str
    report_interval: int

    def start(self, mailbox: Segment, recordings: Recordings) -> "RemoteSimulator":
        return RemoteSimulator(self, mailbox, recordings)


class RemoteSimulator:
    def __init__(self, model: RemoteModel, mailbox: Segment, recordings: Recordings) -> None:
        self._name = model.name
        self._records = any((recordings.waves, recordings.coverage))
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        for end in (self._socket, theirs):
            end.setblocking(True)  # whatever default timeout the program has set
        # Python's own timeout would double the system calls.
        timeval = struct.pack("ll", *divmod(round(TICK_SECONDS * 1e6), 10**6))
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, timeval)
        # Settings meant for the user's own cocotb tests must not filter or redirect ours.
        ours = {k: v for k, v in model.env.items() if not k.startswith(("COCOTB_", "PYGPI_"))}
        env = cocotb_environment(ours, "accel_top", "accel_sim.server.serve") | {
            # The host's folder is no place to look for the standard library or for cocotb.
            "PYTHONPATH": os.pathsep.join(
                each for each in sys.path[1:] if Path(each).is_absolute()
            ),
            "COCOTB_RESULTS_FILE": os.devnull,
            "COCOTB_REWRITE_ASSERTION_FILES": "",
            "COCOTB_LOG_LEVEL": "WARNING",
            "GPI_LOG_LEVEL": "ERROR",
            SOCKET_VARIABLE: str(theirs.fileno()),
        }
        files = [f"+{kind}={path}" for kind, path in vars(recordings).items() if path]
        with theirs:
            command = [*model.command, *files]
            self._child = Child(command, env=env, cwd=model.folder, pass_fds=[theirs.fileno()])
        self._pointers: dict[Segment, int] = {}
        try:
            self._mailbox = self._ask(Request.MAP, mailbox.size, [mailbox.descriptor])
        except BaseException:
            self.close(abruptly=True)
            raise
        self._child.new_output()  # its greetings

    def attach(self, segment: Segment) -> int:
        if segment not in self._pointers:
            self._pointers[segment] = self._ask(Request.MAP, segment.size, [segment.descriptor])
        return self._pointers[segment] - self._mailbox

    def detach(self, segment: Segment) -> None:
        if segment in self._pointers:
            self._ask(Request.UNMAP, self._pointers.pop(segment))

    def run(self, tick: Callable[[], None]) -> None:
        self._ask(Request.RUN, self._mailbox, tick=tick)
        if printed := self._child.new_output():
            print(_HLS_CHATTER.sub("", printed), end="")

    def _ask(
        self,
        request: Request,
        value: int,
        descriptors: Sequence[int] = (),
        tick: Callable[[], None] | None = None,
    ) -> int:
        answer, ticks = None, 0
        with contextlib.suppress(ConnectionError):
            socket.send_fds(
                self._socket, [MESSAGE.pack(request, value)], descriptors, socket.MSG_NOSIGNAL
            )
            while answer is None:
                try:
                    answer = self._socket.recv(MESSAGE.size)
                except BlockingIOError:
                    ticks += 1
                    if tick:
                        tick()
                    elif ticks * TICK_SECONDS > ANSWER_SECONDS:
                        raise DeviceError(f"the {self._name} simulator does not answer") from None
        if not answer:
            self._await_exit()
            raise DeviceError(f"the {self._name} simulator {self._child.epitaph()}")
        return MESSAGE.unpack(answer)[1]

    def _await_exit(self) -> None:
        try:
            self._child.process.wait(ANSWER_SECONDS)
        except subprocess.TimeoutExpired:
            self._child.kill()

    def close(self, *, abruptly: bool = False) -> None:
        with contextlib.closing(self._child), self._socket, contextlib.suppress(OSError):
            if self._records and not abruptly:
                self._socket.send(MESSAGE.pack(Request.QUIT, 0), socket.MSG_NOSIGNAL)
                self._await_exit()
