import numpy as np

from accel_hdl import Input, Output, imported

vadd = imported(
    "vadd/kernel.xml",
    Input("a", np.int32, "n"),
    Input("b", np.int32, "n"),
    Output("out", np.int32, "n"),
    reference=lambda a, b: a + b,
)
