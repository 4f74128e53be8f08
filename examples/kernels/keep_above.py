import numpy as np
from amaranth import Cat
from amaranth.lib import wiring

from accel_hdl import Compact, Input, Output, Scalar, beat_of, kernel


@kernel(
    Input("values", np.int32),
    Output("kept", np.int32, length="count"),
    Output("count", np.uint32, shape=()),
    Scalar("floor", np.int32),
    reference=lambda values, floor: values[values > floor],
)
def keep_above(m, values, kept, count, floor):
    """Keep the values above a floor, in order."""
    m.submodules.compact = compact = Compact(beat_of(values))
    m.d.comb += [
        compact.i.valid.eq(values.valid),
        compact.i.p.eq(values.p),
        compact.i.p.keep.eq(values.p.keep & Cat(value > floor for value in values.p.data)),
        values.ready.eq(compact.i.ready),
    ]
    wiring.connect(m, compact.o, kept)
    wiring.connect(m, compact.count, count)
