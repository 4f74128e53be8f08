import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import ndimage, signal
from skimage import data

from accel.launch import ArgumentError

PLANES = (np.moveaxis(data.chelsea()[100:112, 150:177], 2, 0) - 128).view(np.int8)


@np.vectorize
def requantised(total, scale, shift, offset):
    wrapped = (int(total) + 2**31) % 2**32 - 2**31
    rounded = math.floor(Fraction(wrapped * int(scale), 2 ** (int(shift) % 64)) + Fraction(1, 2))
    return min(127, max(-128, max(0, rounded) + int(offset)))


@pytest.mark.parametrize("stride", [(1, 1), (2, 3)])
def test_convolution_agrees_with_scipy(either, rng, stride):
    weights = rng.integers(-128, 128, (11, 3, 2, 3), np.int8)
    bias = rng.integers(-9000, 9000, 11, np.int32)
    scale, shift = rng.integers(-(2**31), 2**31, 11, np.int32), rng.integers(36, 40, 11, np.int32)
    sums = [signal.correlate(PLANES.astype(int), each.astype(int), "valid")[0] for each in weights]
    sums = np.array(sums)[:, :: stride[0], :: stride[1]]
    wanted = requantised(
        sums + bias[:, None, None], scale[:, None, None], shift[:, None, None], -90
    )
    got = either("pocl.dnn.conv2d.relu.i8")(PLANES, weights, bias, scale, shift + 64, -90, stride)
    assert np.array_equal(got, wanted) and len(np.unique(got)) > 50


def test_a_deep_convolution_is_exact(either):
    """Its sums are beyond float32."""
    deep = np.full((2001, 1, 1), 127, np.int8)
    assert either("pocl.dnn.conv2d.relu.i8")(deep, deep[None], 5 - 2001 * 127**2).item() == 5


@pytest.mark.parametrize(
    ("scale", "shift", "offsets"),
    [
        (1, 1, (0, 0)),
        (2**32 - 1, 41, (3, 100)),
        (2**32 - 1, 63, (0, 0)),
        (2, 0, (-(2**31), 2**31 - 1)),
    ],
)
def test_dense_rounds_wraps_and_saturates(either, rng, scale, shift, offsets):
    vector, weights = PLANES[0, 0], rng.integers(-128, 128, (60, 27), np.int8)
    sums = weights.astype(int) @ vector
    bias = np.concatenate([np.arange(-10, 10) - sums[:20], np.zeros(20), [2**31 - 1] * 20])
    bias[-5:] = 2**31 - 1 - abs(sums[-5:]) - sums[-5:]
    bias = bias.astype(np.int32)
    got = either("pocl.dnn.dense.relu.i8")(vector, weights, bias, scale, shift, *offsets)
    assert np.array_equal(got, requantised(sums + bias, scale, shift, offsets[0] - offsets[1]))


@pytest.mark.parametrize(("window", "stride"), [((2, 2), 2), ((3, 3), 1), ((1, 9), 5)])
def test_pooling_agrees_with_scipy(either, window, stride):
    peaks = ndimage.maximum_filter(PLANES, (1, *window), origin=(0, *(-(n // 2) for n in window)))
    wanted = peaks[:, : 13 - window[0] : stride, : 28 - window[1] : stride]
    assert np.array_equal(either("pocl.maxpool.i8")(PLANES, window, stride), wanted)


def test_impossible_layers_are_refused(numpy_device):
    pool, conv = map(numpy_device.kernel, ("pocl.maxpool.i8", "pocl.dnn.conv2d.relu.i8"))
    with pytest.raises(ArgumentError, match=r"window of \(13, 13\) does not fit .* \(12, 27\)"):
        pool(PLANES, 13)
    with pytest.raises(ArgumentError, match="'stride' is 0, but must be an integer from 1"):
        pool(PLANES, 2, 0)
    with pytest.raises(ArgumentError, match=r"'weights' .* has shape \(1, 2, 3, 3\), but"):
        conv(PLANES, np.zeros((1, 2, 3, 3), np.int8))
