"""Copies of 32-bit words, each built to be slow in one way."""

import numpy as np
from amaranth import Mux, Signal
from amaranth.lib import wiring

from accel_hdl import Constant, Input, Output, fired, kernel

COPY = {"reference": lambda x: x, "lanes": 1}
RUN = 4


@kernel(
    Input("x", np.uint32, commanded=True),
    Output("y", np.uint32),
    Constant("open_runs", 2, range(1, 9)),
    constraints=[f"n % {RUN} == 0", "n > 0"],
    **COPY,
)
def few_reads(m, x, y, n, open_runs):
    """Asks for a run of four words only while fewer than `open_runs` are on their way."""
    asked, received, pending = Signal(32), Signal(32), Signal(4)
    ended = fired(x.data) & x.data.p.last
    m.d.comb += [x.request.p.start.eq(asked), x.request.p.count.eq(RUN)]
    m.d.comb += x.request.valid.eq((asked < n) & (pending < open_runs))
    m.d.sync += [asked.eq(asked + RUN * fired(x.request)), received.eq(received + fired(y))]
    m.d.sync += pending.eq(pending + fired(x.request) - ended)
    wiring.connect(m, x.data, y)
    m.d.comb += y.p.last.eq(received == n - 1)


@kernel(Input("x", np.uint32), Output("y", np.uint32), Constant("pace", 3, range(1, 9)), **COPY)
def slow_datapath(m, x, y, pace):
    """Takes `pace` cycles for each word, while its reader fetches far ahead."""
    rest = Signal(3)
    m.d.sync += rest.eq(Mux(fired(y), pace - 1, rest - (rest != 0)))
    m.d.comb += [y.p.eq(x.p), y.valid.eq(x.valid & (rest == 0)), x.ready.eq(y.ready & (rest == 0))]


@kernel(
    Input("x", np.uint32), Output("y", np.uint32, commanded=True), constraints=["n > 0"], **COPY
)
def single_writes(m, x, y, n):
    """Writes each word in a burst of its own."""
    asked = Signal(32)
    m.d.sync += asked.eq(asked + fired(y.request))
    m.d.comb += [y.request.valid.eq(asked < n), y.request.p.start.eq(asked)]
    m.d.comb += y.request.p.last.eq(asked == n - 1)
    wiring.connect(m, x, y.data)
    m.d.comb += y.data.p.last.eq(1)
