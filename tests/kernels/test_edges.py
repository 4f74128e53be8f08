import math

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from accel.launch import GlobalOffsetError, GlobalSizeError

PHOTOGRAPHS = [data.camera(), data.coins()]


def gradients(image):
    return [ndimage.sobel(image.astype(np.int16), axis, mode="nearest") for axis in (1, 0)]


def phase_of(x, y):
    return math.floor(math.atan2(y, x) * 127.5 / math.pi + 128)


@pytest.mark.parametrize("image", PHOTOGRAPHS, ids=["camera", "coins"])
def test_sobel_agrees_with_scipy_and_opencv(numpy_device, image):
    got = numpy_device.kernel("pocl.sobel3x3.u8")(image)
    opencv = cv2.spatialGradient(image, borderType=cv2.BORDER_REPLICATE)
    assert np.array_equal(got, gradients(image)) and np.array_equal(got, opencv)


def test_phase_and_magnitude_agree_with_opencv(numpy_device):
    x, y = gradients(data.camera())
    angle = cv2.phase(x.astype(np.float32), y.astype(np.float32))
    turned = numpy_device.kernel("pocl.phase.u8")(x, y) - 127.5 - angle * 127.5 / np.pi
    # OpenCV's angle is good to 0.3 degrees, a fifth of a step.
    assert np.abs((turned + 100) % 255 - 100).max() < 0.72
    total = numpy_device.kernel("pocl.magnitude.u16")(x, y)
    assert np.array_equal(total, cv2.add(cv2.absdiff(x, 0), cv2.absdiff(y, 0)))


def test_phase_is_exact_beside_every_step(either):
    """For each step, the vectors of 16 bits that come closest to it on both sides."""
    radii, nearest = np.arange(1, 32768), []
    for step in range(1, 128):
        along = np.array([math.cos(2 * math.pi * step / 255), math.sin(2 * math.pi * step / 255)])
        exact = along[:, None] / np.abs(along).max() * radii
        miss = (exact - exact.round()).sum(0)
        nearest += [
            exact.round()[:, np.where(side * miss > 1e-9, side * miss, 1).argmin()]
            for side in (1, -1)
        ]
    corners = [(x, y) for x in (-32768, -1, 0, 1, 32767) for y in (-32768, -1, 0, 1, 32767)]
    x, y = np.array([*nearest, *(-each for each in nearest), *corners], np.int16).T
    assert either("pocl.phase.u8")(x, y).tolist() == list(map(phase_of, x.tolist(), y.tolist()))


def test_suppression_agrees_with_a_maximum_filter_along_each_direction(numpy_device):
    x, y = gradients(data.coins())
    strength, angle = (abs(x) + abs(y)).astype(np.uint16), np.vectorize(phase_of)(x, y)
    across = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0]])
    lines = [across, np.eye(3), across.T, np.eye(3)[::-1], across]
    peaks = [ndimage.maximum_filter(strength, footprint=each, mode="nearest") for each in lines]
    peak = np.choose(np.digitize(angle % 128, [16, 48, 81, 112]), peaks)
    wanted = np.select([(strength < peak) | (strength <= 40), strength > 90], [0, 255], 127)
    suppress = numpy_device.kernel("pocl.oriented.nonmaxsuppression.u16")
    assert np.array_equal(suppress(strength, angle.astype(np.uint8), 40, 90), wanted)
    assert np.array_equal(numpy_device.kernel("pocl.canny.u8")(data.coins(), 40, 90), wanted)


@pytest.mark.parametrize("image", PHOTOGRAPHS, ids=["camera", "coins"])
def test_canny_finds_the_edges_that_opencv_finds(numpy_device, image):
    ours = numpy_device.kernel("pocl.canny.u8")(image, 90, 90) == 255
    theirs = cv2.Canny(image, 90, 90) == 255
    # OpenCV breaks ties to one side, and its sectors are not quite AFOCL's.
    assert (ours & theirs).sum() > 0.99 * theirs.sum() > 0.93 * ours.sum()


@pytest.mark.parametrize("width", [1, 61, 64])
def test_canny_keeps_its_lanes_busy_on_a_photograph(small, width):
    edges, event = small("pocl.canny.u8").measure(data.camera()[:, 200 : 200 + width], 40, 90)
    assert set(np.unique(edges)) == {0, 127, 255}
    assert event.cycles < 514 * math.ceil(width / 4) + 100


def test_impossible_sizes_are_refused(small):
    canny = small("pocl.canny.u8")
    text = "needs width <= max_width, but width is 65 and max_width is 64; build the kernel with"
    with pytest.raises(GlobalSizeError, match=text):
        canny(np.zeros((2, 65), np.uint8), 1, 2)
    with pytest.raises(GlobalSizeError, match="height is 0"):
        canny(np.zeros((0, 5), np.uint8), 1, 2)
    arguments = [canny.device.buffer(64), canny.device.buffer(64), 1, 2]
    with pytest.raises(GlobalSizeError, match="has 2 dimensions"):
        canny.launch(*arguments, global_size=(2, 2, 2))
    with pytest.raises(GlobalOffsetError, match="takes none"):
        canny.launch(*arguments, global_size=(2, 2), global_offset=(0, 1))
