import numpy as np
from amaranth import signed

from accel_hdl import Input, Output, Scalar, elementwise, saturate


def reference(x, gain):
    return np.clip(x.astype(np.int64) * gain >> 8, -32768, 32767)


@elementwise(
    Input("x", np.int16), Output("y", np.int16), Scalar("gain", np.uint16), reference=reference
)
def gain(x, gain):
    """Scale each sample by gain / 256, saturating."""
    product = yield x * gain  # each yield is a pipeline register
    return saturate(product >> 8, signed(16))
