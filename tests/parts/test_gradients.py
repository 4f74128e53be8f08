import numpy as np

from accel_hdl import Input, Output, elementwise
from accel_hdl.parts import gradients


def by_phase(x, y):
    phase = np.floor(np.arctan2(y, x, dtype=float) * 127.5 / np.pi + 128)
    return (np.digitize(phase % 128, [16, 48, 81, 112]) % 4).astype(np.uint8)


@elementwise(
    Input("x", np.int16), Input("y", np.int16), Output("o", np.uint8), lanes=4, reference=by_phase
)
def direction(m, x, y):
    return gradients.direction(m, x[:11].as_signed(), y[:11].as_signed())


def test_the_direction_of_every_gradient_is_that_of_its_phase(verilator):
    x, y = np.mgrid[-1020:1021, -1020:1021].astype(np.int16)
    assert np.array_equal(verilator.kernel(direction)(x, y), by_phase(x, y))
