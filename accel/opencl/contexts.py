"""Contexts, and how errors reach the host."""

import atexit
import contextlib
import ctypes
import sys
import time
from collections.abc import Callable, Iterable, Sequence

from accel_sim.errors import DeviceError

from .. import platform
from ..context import Context
from ..device import Device
from ..event import Event, abandon
from ..tracebacks import describe_exception, users_frames
from . import cl, native
from .handles import Answers, Error, Handle, counted, entry, live, query, require
from .native import uint, words
from .platforms import ClDevice, ClPlatform, the_platform

EXIT_SECONDS = 2
"""How long an exit waits for cancelled commands and for callbacks."""


def describe(error: BaseException) -> str:
    plain = isinstance(error, DeviceError | TypeError | ValueError) and not users_frames(error)
    return str(error) if plain else describe_exception(error)


def _print(message: str) -> None:
    print(f"accel: {message}", file=sys.stderr, flush=True)


class ClContext(Handle):
    invalid = cl.INVALID_CONTEXT

    def __init__(
        self,
        devices: Sequence[Device],
        properties: Sequence[int] = (),
        notify: Callable[[str], None] = _print,
    ) -> None:
        super().__init__()
        self.runtime = devices[0].context
        self.devices = {the_platform().device(each.info): each for each in devices}
        self.properties, self.notify = properties, notify
        self.shared = False
        """Whether Python code has its devices too, so that they must stay open."""
        self._unreported: set[Event] = set()

    def device(self, device: ClDevice) -> Device:
        require(device in self.devices, cl.INVALID_DEVICE)
        return self.devices[device]

    def refusal(self, code: int, reason: BaseException | str) -> Error:
        """An error whose code alone would not tell the cause."""
        self.notify(reason if isinstance(reason, str) else describe(reason))
        return Error(code)

    def on_error(self, event: Event) -> None:
        def report(_: Event) -> None:
            assert event.error is not None
            self.notify(describe(event.error))
            self._unreported.discard(event)

        self._unreported.add(event)
        event.add_callback(report)

    def await_reports(self) -> None:
        """So that a host which gives up at an error code has had the message."""
        for event in list(self._unreported):
            event._await(None)

    def pending(self) -> Iterable[Event]:
        devices = self.devices.values()
        return [event for each in devices for event in each._ledger.unsettled()]

    def close(self) -> None:
        for device in self.devices.values():
            if not self.shared:
                # Each failure has gone to `notify` already.
                with contextlib.suppress(Exception):
                    device.close()


@atexit.register
def cancel_commands() -> None:
    """At exit. The devices stay open, for the destructors of a host's static objects."""
    contexts = [each for each in list(live.values()) if isinstance(each, ClContext)]
    events = [event for each in contexts for event in each.pending()]
    for event in events:
        event.cancel()
    abandon(events, "the program is ending")
    deadline = time.monotonic() + EXIT_SECONDS
    for event in events:
        with contextlib.suppress(Exception):
            event.wait(deadline - time.monotonic())


def _create(properties: list[int], devices: list[ClDevice], callback: int, data: int) -> ClContext:
    runtime = Context()
    opened = [platform.open(each.info, context=runtime) for each in dict.fromkeys(devices)]
    if not callback:
        return ClContext(opened, properties)
    pointer = ctypes.c_void_p
    function = native.function(callback, ctypes.c_char_p, pointer, ctypes.c_size_t, pointer)
    return ClContext(opened, properties, lambda text: function(native.text(text), None, 0, data))


def _checked(address: int, callback: int, user_data: int) -> list[int]:
    properties = native.read_properties(address)
    names = properties[:-1:2]
    require(len(set(names)) == len(names), cl.INVALID_PROPERTY)
    for name, value in zip(names, properties[1::2], strict=True):
        if name == cl.CONTEXT_PLATFORM:
            ClPlatform.find(value)
        else:
            require(name == cl.CONTEXT_INTEROP_USER_SYNC and value in (0, 1), cl.INVALID_PROPERTY)
    require(callback or not user_data)
    return properties


@entry
def clCreateContext(address: int, count: int, devices: int, callback: int, data: int) -> ClContext:
    properties = _checked(address, callback, data)
    require(count)
    return _create(properties, ClDevice.find_all(count, devices), callback, data)


@entry
def clCreateContextFromType(address: int, type: int, callback: int, data: int) -> ClContext:
    properties = _checked(address, callback, data)
    devices = the_platform().devices(type)
    require(devices, cl.DEVICE_NOT_FOUND)
    return _create(properties, devices, callback, data)


counted(ClContext, "Context")


@entry
def clSetContextDestructorCallback(context: ClContext, callback: int, data: int) -> None:
    context.add_destructor(callback, data)


@query
def clGetContextInfo(context: ClContext) -> Answers:
    return {
        cl.CONTEXT_REFERENCE_COUNT: uint(context.references),
        cl.CONTEXT_NUM_DEVICES: uint(len(context.devices)),
        cl.CONTEXT_DEVICES: words(*[each.handle for each in context.devices]),
        cl.CONTEXT_PROPERTIES: words(*context.properties),
    }
