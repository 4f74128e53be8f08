import zlib

import numpy as np
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from accel_hdl import Input, Output, fired, kernel


@kernel(
    Input("data", np.uint8),
    Output("crc", np.uint32, shape=()),
    lanes=1,
    reference=lambda data: zlib.crc32(data),
)
def crc32(m, data, crc):
    """The CRC-32 of Ethernet and ZIP, at a byte per cycle."""
    m.submodules.engine = engine = CRC32_ISO_HDLC(data_width=8).create()
    m.d.comb += [
        data.ready.eq(1),
        engine.valid.eq(data.valid & data.p.keep[0]),
        engine.data.eq(data.p.data[0]),
        crc.p.data[0].eq(engine.crc),
        crc.p.keep.eq(1),
        crc.p.last.eq(1),
    ]
    with m.If(data.valid & data.p.last):
        m.d.sync += crc.valid.eq(1)
    with m.If(fired(crc)):
        m.d.sync += crc.valid.eq(0)
