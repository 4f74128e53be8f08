"""Events."""

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING

from accel_sim.errors import DeviceError

from ..event import Event, Status
from ..user_event import UserEvent
from . import cl, native
from .contexts import ClContext
from .handles import Answers, Error, Handle, counted, entry, query, require
from .native import uint, words

if TYPE_CHECKING:
    from .queues import ClQueue

_CODES: dict[Status, int] = {
    "queued": cl.QUEUED,
    "submitted": cl.SUBMITTED,
    "running": cl.RUNNING,
    "complete": cl.COMPLETE,
}
_STATES: dict[int, Status] = {code: status for status, code in _CODES.items()}


class HostFailure(DeviceError):
    """The host gave a user event a negative status."""

    def __init__(self, code: int) -> None:
        super().__init__(f"the host set its status to {code}")
        self.code = code


class ClEvent(Handle):
    invalid = cl.INVALID_EVENT

    def __init__(
        self, context: ClContext, queue: "ClQueue | None", command: int, runtime: Event
    ) -> None:
        super().__init__(queue or context)
        self.context, self.queue, self.command, self.runtime = context, queue, command, runtime

    @property
    def status(self) -> int:
        event = self.runtime
        if (status := event.status) != "failed":
            return _CODES[status]
        assert event._failure is not None
        if event._failure.error is not event.error:
            return cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        return event.error.code if isinstance(event.error, HostFailure) else cl.OUT_OF_RESOURCES

    def close(self) -> None:
        if isinstance(self.runtime, UserEvent):
            self.runtime.cancel()  # if it is not set by now, nobody can set it


def wait(context: ClContext, events: Sequence[Event]) -> None:
    try:
        for event in events:
            event._await(None)
    except BaseException:
        # After Ctrl-C the host may free the memory that these commands would touch.
        for event in events:
            if not isinstance(event, UserEvent):
                event.cancel()
            if event.status == "running" and event.compute_unit is None:
                event._await(None)
        raise
    if failures := [each._failure for each in events if each._failure]:
        for each in failures:
            each.reported = True
        context.await_reports()
        raise Error(cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)


def of_context(context: ClContext, events: list[ClEvent]) -> list[Event]:
    require(all(each.context is context for each in events), cl.INVALID_CONTEXT)
    return [each.runtime for each in events]


counted(ClEvent, "Event")


@entry
def clWaitForEvents(count: int, address: int) -> None:
    require(count)
    events = ClEvent.find_all(count, address)
    wait(events[0].context, of_context(events[0].context, events))


@entry
def clCreateUserEvent(context: ClContext) -> ClEvent:
    return ClEvent(context, None, cl.COMMAND_USER, context.runtime.user_event())


@entry
def clSetUserEventStatus(event: ClEvent, status: int) -> None:
    if not isinstance(event.runtime, UserEvent):
        raise Error(cl.INVALID_EVENT)
    require(status <= cl.COMPLETE)
    try:
        event.runtime.fail(HostFailure(status)) if status else event.runtime.complete()
    except ValueError:
        raise Error(cl.INVALID_OPERATION) from None


@entry
def clSetEventCallback(event: ClEvent, trigger: int, callback: int, data: int) -> None:
    require(callback and trigger in (cl.SUBMITTED, cl.RUNNING, cl.COMPLETE))
    function = native.function(callback, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p)

    def call_back(runtime: Event) -> None:
        function(event.handle, event.status if runtime.status == "failed" else trigger, data)
        event.drop()

    event.hold()
    event.runtime.add_callback(call_back, _STATES[trigger])


@query
def clGetEventInfo(event: ClEvent) -> Answers:
    def status() -> bytes:
        if (code := event.status) < 0 and event.runtime._failure:
            event.runtime._failure.reported = True  # seen, so that the queue goes on
            event.context.await_reports()
        return uint(code)

    return {
        cl.EVENT_COMMAND_QUEUE: words(event.queue.handle if event.queue else 0),
        cl.EVENT_CONTEXT: words(event.context.handle),
        cl.EVENT_COMMAND_TYPE: uint(event.command),
        cl.EVENT_COMMAND_EXECUTION_STATUS: status,
        cl.EVENT_REFERENCE_COUNT: uint(event.references),
    }


@query
def clGetEventProfilingInfo(event: ClEvent) -> Answers:
    profiled = event.queue and event.queue.properties & cl.QUEUE_PROFILING_ENABLE
    require(profiled and event.status == cl.COMPLETE, cl.PROFILING_INFO_NOT_AVAILABLE)
    profile = event.runtime.profile
    return {
        cl.PROFILING_COMMAND_QUEUED: words(profile.queued),
        cl.PROFILING_COMMAND_SUBMIT: words(profile.submitted),
        cl.PROFILING_COMMAND_START: words(profile.start),
        cl.PROFILING_COMMAND_END: words(profile.end),
        cl.PROFILING_COMMAND_COMPLETE: words(profile.end),
    }
