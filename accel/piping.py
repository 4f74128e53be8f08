"""Launches that have pipes among their arguments."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl.interface import Argument

from . import workers
from .connection import Connection
from .event import Event, graph, start
from .executable import Executable
from .launch import Launch
from .queue import Queue, WaitList, wait_list

if TYPE_CHECKING:
    from .device import Device


def enqueue(
    executable: Executable, launch: Launch, queue: Queue, wait_for: WaitList, uses: Sequence[Any]
) -> Event:
    interface, pipes = executable.design.interface, {}
    for each in interface.buffers:
        if each.name in launch.pipes:
            unsized = interface.free_running or each.shape == (each.extent,)
            need = None if unsized else launch.geometry.sizes[each.name]
            pipes[each.name] = (launch.pipes[each.name], interface.port_of(each).writes, need)
    connection = Connection(interface.name, pipes, is_route=interface.free_running)
    event = connection.event = executable.piped(queue.device, launch._replace(pipes={}), connection)
    if connection.is_route:
        event = _as_route(queue.device, event, connection, launch)

    # Launches take turns at each end of a pipe, in the order in which they were enqueued.
    ends = connection.ends.values()
    with graph.lock:
        earlier = [end.channel.latest.get(end.writes) for end in ends]
        turns = [each for each in earlier if each and not each.done]
        queue._enqueue(event, [*wait_list(wait_for), *turns], uses)
        for end in ends:
            end.channel.latest[end.writes] = event
    return event


def on_a_worker(event: Event) -> None:
    workers.submit(lambda: start(event._execute()))


def _as_route(device: "Device", running: Event, connection: Connection, launch: Launch) -> Event:
    """A free-running kernel never ends, so its command is complete once it holds its pipes."""

    def set_up(_: Event, keep_open: Launch = launch) -> None:
        connection.event = event
        connection.__enter__()
        connection.event = running
        with graph.lock:
            running._link((), {device._routes: None})
        start([running])

    event = Event(running.command)
    event._work, event._dispatch = set_up, on_a_worker
    return event


def as_arrays(
    arguments: Iterable[Argument], passed: Mapping[str, Any], values: Mapping[str, Any]
) -> dict[str, NDArray[Any]]:
    """The bytes that have passed through pipes, in their arguments' dtypes and shapes."""
    arrays = {}
    for each in arguments:
        if each.name in passed:
            flat = np.frombuffer(memoryview(passed[each.name]).toreadonly(), each.element)
            whole = flat.size == each.count_for(values)
            arrays[each.name] = flat.reshape(each.shape_for(values)) if whole else flat
    return arrays
