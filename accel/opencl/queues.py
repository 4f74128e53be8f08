"""Command queues, and what all commands share."""

from collections.abc import Callable, Sequence

from accel_sim.errors import DeviceError

from ..event import Cancelled, Event
from . import cl, events, native
from .contexts import ClContext
from .events import ClEvent, HostFailure
from .handles import Answers, Error, Handle, counted, entry, query, require
from .native import uint, words
from .platforms import QUEUE_PROPERTIES, ClDevice

_ON_DEVICE = cl.QUEUE_ON_DEVICE | cl.QUEUE_ON_DEVICE_DEFAULT


class ClQueue(Handle):
    invalid = cl.INVALID_COMMAND_QUEUE

    def __init__(
        self, context: ClContext, device: ClDevice, properties: int, given: Sequence[int] = ()
    ) -> None:
        opened = context.device(device)
        require(not properties & ~(QUEUE_PROPERTIES | _ON_DEVICE))
        require(not properties & _ON_DEVICE, cl.INVALID_QUEUE_PROPERTIES)
        out_of_order = bool(properties & cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        self.runtime = opened.queue(out_of_order=out_of_order)
        self.runtime.on_error = context.on_error
        self.context, self.device, self.properties, self.given = context, device, properties, given
        super().__init__(context)

    def submit(
        self,
        command: int,
        enqueue: Callable[..., Event],
        sync: Sequence[int],
        blocking: int = False,
    ) -> None:
        """Call ``enqueue(wait_for=...)``. ``sync`` is the last three arguments of any command."""
        count, wait_list, event_ret = sync
        after = None
        if count or wait_list:
            found = ClEvent.find_all(count, wait_list, cl.INVALID_EVENT_WAIT_LIST)
            after = events.of_context(self.context, found)
        try:
            event = enqueue(wait_for=after)
        except DeviceError as error:
            raise self.context.refusal(cl.OUT_OF_RESOURCES, error) from None
        if blocking:
            events.wait(self.context, [event])
        if event_ret:
            native.store(event_ret, words(ClEvent(self.context, self, command, event).handle))


@entry
def clCreateCommandQueue(context: ClContext, device: ClDevice, properties: int) -> ClQueue:
    return ClQueue(context, device, properties)


@entry
def clCreateCommandQueueWithProperties(
    context: ClContext, device: ClDevice, address: int
) -> ClQueue:
    given = native.read_properties(address)
    chosen = dict(zip(given[:-1:2], given[1::2], strict=True))
    properties = chosen.get(cl.QUEUE_PROPERTIES, 0)
    known = (
        {cl.QUEUE_PROPERTIES, cl.QUEUE_SIZE} if properties & _ON_DEVICE else {cl.QUEUE_PROPERTIES}
    )
    require(chosen.keys() <= known and len(chosen) == len(given) // 2)
    return ClQueue(context, device, properties, given)


counted(ClQueue, "CommandQueue")


@query
def clGetCommandQueueInfo(queue: ClQueue) -> Answers:
    def only_on_device() -> bytes:
        raise Error(cl.INVALID_COMMAND_QUEUE)

    return {
        cl.QUEUE_CONTEXT: words(queue.context.handle),
        cl.QUEUE_DEVICE: words(queue.device.handle),
        cl.QUEUE_REFERENCE_COUNT: uint(queue.references),
        cl.QUEUE_PROPERTIES: words(queue.properties),
        cl.QUEUE_PROPERTIES_ARRAY: words(*queue.given),
        cl.QUEUE_DEVICE_DEFAULT: words(0),
        cl.QUEUE_SIZE: only_on_device,
    }


@entry
def clFlush(queue: ClQueue) -> None:
    """Commands are never held back."""


@entry
def clFinish(queue: ClQueue) -> None:
    try:
        queue.runtime.finish()
    except (HostFailure, Cancelled):
        pass  # the host's own doing
    except Exception:
        queue.context.await_reports()
        raise Error(cl.OUT_OF_RESOURCES) from None


@entry
def clEnqueueMarkerWithWaitList(queue: ClQueue, *sync: int) -> None:
    queue.submit(cl.COMMAND_MARKER, queue.runtime.marker, sync)


@entry
def clEnqueueBarrierWithWaitList(queue: ClQueue, *sync: int) -> None:
    queue.submit(cl.COMMAND_BARRIER, queue.runtime.barrier, sync)


@entry
def clEnqueueMarker(queue: ClQueue, event: int) -> None:
    require(event)
    clEnqueueMarkerWithWaitList(queue, 0, 0, event)


@entry
def clEnqueueBarrier(queue: ClQueue) -> None:
    clEnqueueBarrierWithWaitList(queue, 0, 0, 0)


@entry
def clEnqueueWaitForEvents(queue: ClQueue, count: int, address: int) -> None:
    require(ClEvent.find_all(count, address))
    clEnqueueBarrierWithWaitList(queue, count, address, 0)
