"""Events, their callbacks and times, and faults."""

import re

import numpy as np
import pytest
from helpers import eventually
from opencl.host import NO_EVENTS, ON_EVENT, words

from accel.opencl import cl

IN_WAIT_LIST = cl.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
BROKEN = """
from accel_hdl import Input, Output, kernel
from amaranth import Cat
from amaranth.lib import wiring

@kernel(Input("x", "uint8"), Output("y", "uint8"), lanes=8, reference=lambda x: x)
def overrun(m, x, y):
    wiring.connect(m, x, y)
    m.d.comb += y.p.keep.eq(Cat(1, x.p.keep))
"""


def watch(api, event):
    calls = []
    callback = ON_EVENT(lambda handle, code, _: calls.append((code, api.status(handle) <= code)))
    for trigger in (cl.SUBMITTED, cl.RUNNING, cl.COMPLETE):
        api.clSetEventCallback(event, trigger, callback, 0)
    return calls, callback


def test_callbacks_get_a_valid_event_even_after_its_release(api, s):
    held = s.user_event()
    event = s.enqueue("clEnqueueMarkerWithWaitList", after=[held])
    calls, _callback = watch(api, event)
    assert (api.status(held), api.status(event), calls) == (cl.SUBMITTED, cl.QUEUED, [])
    api.clReleaseEvent(event)
    api.clSetUserEventStatus(held, cl.COMPLETE)
    eventually(lambda: api.code("clGetEventInfo", event, cl.EVENT_CONTEXT, 0, 0, 0))
    assert sorted(calls) == [(cl.COMPLETE, True), (cl.RUNNING, True), (cl.SUBMITTED, True)]
    assert api.code("clSetUserEventStatus", held, cl.COMPLETE) == cl.INVALID_OPERATION


def test_a_failed_user_event_fails_what_waits_for_it_and_the_queue_goes_on(api, s):
    held, buffer = s.user_event(), s.buffer(4)
    fill = s.enqueue("clEnqueueFillBuffer", buffer, b"x", 1, 0, 4, after=[held])
    calls, _callback = watch(api, fill)
    api.clSetUserEventStatus(held, -1234)
    assert api.code("clWaitForEvents", 1, [fill]) == IN_WAIT_LIST
    assert (api.status(held), api.status(fill)) == (-1234, IN_WAIT_LIST)
    assert calls == [(IN_WAIT_LIST, True)] * 3
    assert s.read(buffer).tolist() == [0] * 4 and s.messages == []


def test_a_user_event_that_is_released_unset_does_not_hang_its_queue(api, s):
    held = s.user_event()
    marker = s.enqueue("clEnqueueMarkerWithWaitList", after=[held])
    api.clReleaseEvent(held)
    api.clFinish(s.queue)
    assert api.status(marker) == IN_WAIT_LIST


def test_out_of_order_commands_pass_each_other_but_not_a_barrier(api, open_session):
    s = open_session("numpy", cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    fill, held = ("clEnqueueFillBuffer", s.buffer(4), b"x", 1, 0, 4), s.user_event()
    events = [s.enqueue(*fill, after=[held]), s.enqueue(*fill)]
    events += [s.enqueue("clEnqueueBarrierWithWaitList"), s.enqueue(*fill)]
    assert [api.status(each) for each in events] == [cl.QUEUED, cl.COMPLETE, cl.QUEUED, cl.QUEUED]
    api.clSetUserEventStatus(held, cl.COMPLETE)
    api.clWaitForEvents(len(events), events)
    assert api.number("clGetEventInfo", events[2], cl.EVENT_COMMAND_TYPE) == cl.COMMAND_BARRIER


def test_a_bad_wait_list_is_refused(api, s, open_session):
    marker = ("clEnqueueMarkerWithWaitList", s.queue)
    for count, events in ((1, 0), (0, [s.user_event()]), (1, [s.queue])):
        assert api.code(*marker, count, events, 0) == cl.INVALID_EVENT_WAIT_LIST
    assert api.code(*marker, 1, [open_session("numpy").user_event()], 0) == cl.INVALID_CONTEXT


def test_profiling_gives_the_simulated_time(api, open_session, verilator):
    s = open_session("verilator", cl.QUEUE_PROFILING_ENABLE)
    pixels = np.arange(5000, dtype=np.uint32)
    event = s.launch(s.kernel("pocl.countred", s.buffer(pixels), s.buffer(4)), pixels.size)
    api.clFinish(s.queue)
    names = range(cl.PROFILING_COMMAND_QUEUED, cl.PROFILING_COMMAND_COMPLETE + 1)
    times = [api.number("clGetEventProfilingInfo", event, name) for name in names]
    direct = verilator.kernel("pocl.countred").measure(pixels).event
    assert times == sorted(times) and times[3] - times[2] == direct.nanoseconds


def test_profiling_must_be_asked_for(api, s):
    query = (s.enqueue("clEnqueueMarkerWithWaitList"), cl.PROFILING_COMMAND_END, 8, words(0), 0)
    assert api.code("clGetEventProfilingInfo", *query) == cl.PROFILING_INFO_NOT_AVAILABLE


@pytest.mark.parametrize("callback", [True, False])
def test_a_fault_fails_its_event_and_its_message_arrives(
    api, open_session, tmp_path, capfd, callback
):
    (file := tmp_path / "my kernels.py").write_text(BROKEN)
    s = open_session("icarus", quiet=callback)
    output = s.buffer(3)
    event = s.launch(s.kernel("overrun", s.buffer(3), output, program=s.program(str(file))), 3)
    read = ("clEnqueueReadBuffer", s.queue, output, 1, 0, 3, words(0), *NO_EVENTS)
    assert api.code(*read) == IN_WAIT_LIST
    (told,) = s.messages if callback else capfd.readouterr().err.splitlines()
    place = r"\(kernel 'overrun', argument 'y', byte offset 3, cycle \d+\)"
    assert re.fullmatch(f"(accel: )?write out of bounds: m_axi_y wrote address .* {place}", told)
    assert api.status(event) == cl.OUT_OF_RESOURCES
    assert api.code(*read) == api.code("clFinish", s.queue) == cl.SUCCESS
