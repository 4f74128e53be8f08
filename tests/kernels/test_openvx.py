import cv2
import numpy as np
import pytest
from skimage import data

from accel.launch import ArgumentError, GlobalSizeError

NEAREST, BILINEAR = (f"org.khronos.openvx.scale_image.{kind}.u8" for kind in ("nn", "bl"))
CAT = data.chelsea()[64:192, 128:320]


@pytest.mark.parametrize("size", [(32, 48), (75, 101), (131, 389)])
@pytest.mark.parametrize("image", [CAT, CAT[..., 1]], ids=["colour", "grey"])
def test_scalers_agree_with_opencv(either, image, size):
    smooth = cv2.resize(image, size[::-1], interpolation=cv2.INTER_LINEAR)
    assert np.abs(either(BILINEAR)(image, *size).astype(int) - smooth).max() <= 1
    sharp = cv2.resize(image, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    same = (either(NEAREST)(image, *size) == sharp).reshape(*size, -1)
    # A centre that falls just between two pixels may go to either.
    centres = [(np.arange(n) + 0.5) * m / n for n, m in zip(size, image.shape, strict=False)]
    clear = [
        (abs(each - each.round()) > 0.01) | (each == each.round()) & (len(each) % 2 == 0)
        for each in centres
    ]
    assert same[np.ix_(*clear)].all() and min(map(np.mean, clear)) > 0.9


@pytest.mark.parametrize("name", [NEAREST, BILINEAR])
def test_the_longest_rows_and_a_flat_image(small, rng, name):
    assert (small(name)(np.full((3, 5), 255, np.uint8), 2, 65535) == 255).all()
    row = rng.integers(0, 256, (1, 65535), np.uint8)
    assert np.array_equal(small(name)(row, 1, 65535), row)


@pytest.mark.parametrize("scale", [0, -1, np.inf, np.nan])
def test_a_scale_must_be_finite_and_positive(numpy_device, scale):
    with pytest.raises(ArgumentError, match="needs 0 < width_scale < inf"):
        numpy_device.kernel(NEAREST).plain(CAT, scale, 1, width=4, height=4)


def test_too_many_channels_are_refused(numpy_device):
    with pytest.raises(GlobalSizeError, match="channels is 65 and bus_width is 512"):
        numpy_device.kernel(NEAREST)(np.zeros((2, 2, 65), np.uint8), 1, 1)


def test_conversion_is_correctly_rounded(either):
    convert = either("org.khronos.openvx.tensor_convert_depth.wrap.u8.f32")
    # A quotient of two floats, rounded to double and then to float, is rounded correctly.
    assert np.array_equal(convert(CAT, 57.375, 123.5), ((CAT - 123.5) / 57.375).astype(np.float32))
    special = convert(np.uint8([0, 1, 2]), 0, 1).view(np.uint32)
    assert special.tolist() == [0xFF800000, 0x7FC00000, 0x7F800000]


@pytest.mark.parametrize("image", [data.coins(), data.camera(), np.full((3, 9), 255, np.uint8)])
def test_extremes_agree_with_opencv(either, image):
    least, greatest, *places = either("org.khronos.openvx.minmaxloc.r1.u8")(image)
    assert (least, greatest, *map(tuple, places)) == cv2.minMaxLoc(image)


def test_the_location_of_an_extreme_drops_its_plane(small):
    planes = np.full((40, 30, 50), 7, np.uint8)
    planes[31, 4, 9] = 8
    found, event = small("org.khronos.openvx.minmaxloc.r1.u8").measure(planes)
    assert found[3].tolist() == [9, 4] and planes.size / 8 / event.cycles > 0.9
