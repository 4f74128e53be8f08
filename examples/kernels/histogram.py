import numpy as np
from amaranth import Signal
from amaranth.lib.memory import Memory

from accel_hdl import Input, Output, fired, kernel


@kernel(
    Input("pixels", np.uint8),
    Output("counts", np.uint32, shape=256),
    lanes=1,
    reference=lambda pixels: np.bincount(pixels, minlength=256),
)
def histogram(m, pixels, counts):
    """Count how often each byte occurs, at a byte per cycle."""
    m.submodules.bins = bins = Memory(shape=32, depth=256, init=[])
    write = bins.write_port()
    read = bins.read_port(transparent_for=[write])
    index, counting = Signal(8), Signal()
    m.d.comb += [write.addr.eq(index), counts.p.data[0].eq(read.data), counts.p.keep.eq(1)]
    m.d.comb += counts.p.last.eq(index == 255)

    with m.FSM():
        with m.State("Clear"):  # registers are reset before each launch, but memories are not
            m.d.comb += write.en.eq(1)
            m.d.sync += index.eq(index + 1)
            with m.If(index == 255):
                m.next = "Count"
        with m.State("Count"):
            m.d.comb += [pixels.ready.eq(1), read.addr.eq(pixels.p.data[0])]
            m.d.sync += [index.eq(read.addr), counting.eq(pixels.valid & pixels.p.keep[0])]
            with m.If(pixels.valid & pixels.p.last):
                m.next = "Rewind"
        with m.State("Rewind"):
            m.d.sync += [index.eq(0), counting.eq(0)]
            m.next = "Send"
        with m.State("Send"):
            m.d.comb += [counts.valid.eq(1), read.addr.eq(index + fired(counts))]
            m.d.sync += index.eq(read.addr)
            with m.If(fired(counts) & counts.p.last):
                m.next = "Done"
        with m.State("Done"):
            pass

    with m.If(counting):
        m.d.comb += [write.en.eq(1), write.data.eq(read.data + 1)]
