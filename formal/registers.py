"""The register block, against any legal AXI4-Lite manager and any core."""

from amaranth import Cat, Const, Mux, Signal

from accel_hdl import axi
from accel_hdl.kernels import BUILT_IN
from accel_hdl.register_map import Register

from .engines import legal_source
from .proof import Proof


def registers(p: Proof, block: type) -> None:
    m, interface = p.m, BUILT_IN["pocl.add.i32"].configure().interface
    control = block(interface)
    inside, bus = p.add(control, Const(0)), control.bus
    for channel in (bus.ar, bus.aw, bus.w):
        legal_source(p, channel)
    p.free(bus.r.ready, bus.b.ready, control.done, control.idle, control.errors)
    p.promise("responses_hold", p.holds(bus.r) & p.holds(bus.b))

    # What each request channel has had accepted, and not yet answered.
    reads, addresses, data = (Signal(2, name=name) for name in ("reads", "addresses", "data"))
    for count, request, response in (
        (reads, bus.ar, bus.r),
        (addresses, bus.aw, bus.b),
        (data, bus.w, bus.b),
    ):
        m.d.sync += count.eq(count + axi.fired(request) - axi.fired(response))
    p.promise("one_response_each", (reads == bus.r.valid) & (data == bus.b.valid))
    p.promise("response_after_address", addresses == bus.b.valid + bus.w.ready)
    p.lemma("one_write", addresses <= 1)

    target = Signal.like(bus.aw.addr[2:], name="target")
    with m.If(axi.fired(bus.aw)):
        m.d.sync += target.eq(bus.aw.addr[2:])
    p.lemma("target", target == inside.target)
    strobed = Cat(lane.replicate(8) for lane in bus.w.strb)
    for argument in interface.arguments:
        for number in range(argument.register_words):
            at, word = (
                argument.offset // 4 + number,
                control.arguments[argument.name].word_select(number, 32),
            )
            changed = Mux(axi.fired(bus.w) & (target == at), strobed, 0)
            expected = p.past((word & ~changed) | (bus.w.data & changed))
            p.promise("arguments_follow_writes", word == expected)
            read = p.past(axi.fired(bus.ar) & (bus.ar.addr[2:] == at))
            p.promise("reads_give_arguments", ~read | (bus.r.data == p.past(word)))

    unseen = Signal(name="unseen")
    polled = axi.fired(bus.ar) & (bus.ar.addr[2:] == Register.CONTROL // 4)
    m.d.sync += unseen.eq(control.done | (unseen & ~polled))
    p.promise("done_is_seen_once", ~p.past(polled) | (bus.r.data[1] == p.past(unseen)))
    p.lemma("unseen", unseen == inside.finished)
    p.promise("start_stays_until_done", ~p.past(control.start & ~control.done) | control.start)
    starts = axi.fired(bus.w) & (target == Register.CONTROL // 4) & bus.w.strb[0] & bus.w.data[0]
    restarts = control.done & inside.auto_restart
    p.promise("start_needs_a_write", p.past(control.start | starts | restarts) | ~control.start)
    p.promise("no_interrupt_lost", ~p.past(control.done & inside.enabled[0]) | inside.raised[0])
    p.cover("interrupt_and_done", control.interrupt & p.past(polled & unseen) & control.start)
