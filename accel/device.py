"""An open device."""

import atexit
import os
import sys
import weakref
from pathlib import Path
from typing import Any

from accel_hdl import catalogue, foreign
from accel_hdl.design import Design
from accel_sim import sources
from accel_sim.errors import DeviceError
from accel_sim.timing import MemoryModel, memory_model

from .context import Context
from .event import Ledger, abandon, graph
from .executable import Executable
from .hdl_device import HdlExecutable
from .info import DeviceInfo
from .kernel import Kernel, check_compute_units
from .lock import DeviceLock
from .memory import capacity
from .numpy_device import NumpyExecutable
from .queue import Queue
from .recordings import Recorder
from .user_event import held_by_user

_open_devices: "weakref.WeakSet[Device]" = weakref.WeakSet()


class Device:
    """Made by :func:`accel.open`. Use it in a ``with`` block, or close it."""

    def __init__(
        self,
        info: DeviceInfo,
        context: Context,
        *,
        check: bool,
        memory: MemoryModel,
        compute_units: int,
        recorder: Recorder,
        exclusive: bool,
    ) -> None:
        self.info, self.name, self.type, self.context = info, info.name, info.type, context
        self.check = check
        self.compute_units = check_compute_units(compute_units)
        """How many a kernel gets unless it asks for another number."""
        self.closed = False
        self.default_queue = Queue(self)
        self.buffer = context.buffer
        self.import_buffer = context.import_buffer
        self.user_event = context.user_event
        self.pipe = context.pipe
        self.external_input = context.pipe(name="external input")
        """What ``pocl.streamin.i32`` reads: write to it."""
        self.external_output = context.pipe(capacity() // 64, name="external output")
        """What ``pocl.streamout.i32`` writes: read from it."""
        self._routes = Ledger()
        self._memory, self._recorder = memory, recorder
        self._ledger = Ledger()
        self._executables: dict[object, Executable] = {}
        lock = self._lock = DeviceLock(info.name) if exclusive else None
        self._finalizer = weakref.finalize(self, _release, self._executables, self._ledger, lock)
        self._finalizer.atexit = False
        context._devices[self] = None
        _open_devices.add(self)

    def __repr__(self) -> str:
        return f"<Device {self.name}{', closed' * self.closed}>"

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close(cancel=kind is not None)

    @property
    def built_in_kernels(self) -> list[str]:
        return self.info.built_in_kernels

    @property
    def memory(self) -> MemoryModel:
        """The timing for launches enqueued from now on. Setting it rebuilds nothing."""
        return self._memory

    @memory.setter
    def memory(self, choice: str | MemoryModel) -> None:
        self._memory = memory_model(choice)

    def kernel(
        self, source: catalogue.Source, /, *, compute_units: int | None = None, **constants: Any
    ) -> Kernel:
        """Build a kernel from its name, ``FILE.py``, ``FILE.py:NAME`` or its declaration.

        Keywords set its constants. For a ``kernel.xml``, a ``.xo`` or an HLS folder they are its
        Verilog parameters, and :func:`accel_hdl.imported`'s ``sources``, ``include`` and so on.
        """
        self._check_open()
        is_foreign = isinstance(source, str | os.PathLike) and foreign.is_foreign(Path(source))
        options = {
            name: constants.pop(name)
            for name in foreign.OPTIONS
            if is_foreign and name in constants
        }
        design = catalogue.find(source, **options).configure(**constants)
        kernel = Kernel(self, self._load(design), compute_units)
        kernel._executable.build()
        return kernel

    def queue(self, *, out_of_order: bool = False) -> Queue:
        self._check_open()
        return Queue(self, out_of_order=out_of_order)

    def finish(self) -> None:
        """Wait for the commands of all queues, and raise the first error that nobody has seen."""
        self._ledger.drain()

    def close(self, *, cancel: bool = False) -> None:
        """Finish the pending commands, or ``cancel`` them, and stop the simulators.

        Commands that still wait for a user event fail. Buffers and their views stay valid.
        """
        with graph.lock:
            if self.closed:
                return
            self.closed = True
            self.context._devices.pop(self, None)
        try:
            if not cancel:
                abandon(held_by_user(self._ledger.unsettled()), "its device was closed")
                self.finish()
        finally:
            # Routes second, since a pending command may yet set one up.
            for ledger in (self._ledger, self._routes):
                pending = ledger.unsettled()
                for event in pending:
                    event.cancel()
                abandon(pending, "its device was closed")
                for event in pending:
                    event._await(None)
            # Called by hand, since finalizers do nothing once Python has begun to exit.
            self._finalizer.detach()
            _release(self._executables, self._ledger, self._lock)

    def _check_open(self) -> None:
        if self.closed:
            raise DeviceError(f"the {self.name} device is closed")

    def _load(self, design: Design, optimization: str = "-O2", *, check: bool = True) -> Executable:
        """Kernels with the same hardware and reference share their compute units."""
        self._check_open()
        if not self.info.simulates:
            return NumpyExecutable(design)
        check &= self.check
        key = (sources.fingerprint(design), check and design.reference, optimization)
        options = self._recorder.build_options(optimization)
        made = HdlExecutable(self.name, design, options, self._recorder, check=check)
        return self._executables.setdefault(key, made)


def _release(executables: dict[Any, Executable], ledger: Ledger, lock: DeviceLock | None) -> None:
    for each in list(executables.values()):
        each.close()
    if lock:
        lock.release()
    for failure in ledger.failures:
        if not failure.reported:
            print(f"accel: {failure.command} failed, unseen: {failure.error}", file=sys.stderr)


@atexit.register
def _close_all() -> None:
    for device in list(_open_devices):
        device.close(cancel=True)


def _forget_commands() -> None:
    """A forked child has none of the threads that would finish its parent's commands."""
    for device in _open_devices:
        abandon(
            device._ledger.unsettled() + device._routes.unsettled(),
            "it belongs to the parent process",
            running_too=True,
        )
        for failure in device._ledger.failures:
            failure.reported = True


os.register_at_fork(after_in_child=_forget_commands)
