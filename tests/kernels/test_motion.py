import itertools

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import accel
from accel.launch import ArgumentError, BufferSizeError, ImageSizeError, WorkDimensionError

NAME = "block_motion_estimate_intel"
GRASS = data.grass()[:96, :112]
HAAR = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 0, 0], [0, 0, 1, -1]])


def accelerator(*fields):
    return accel.Accelerator(accel.MotionEstimation(*fields))


def sampled(image, top, left, side):
    """By scipy, at any quarter pixel."""
    where = np.mgrid[:side, :side] + np.reshape([top, left], (2, 1, 1))
    return np.floor(ndimage.map_coordinates(image, where, float, order=1, mode="nearest") + 0.5)


@pytest.mark.parametrize(
    ("fields", "shift"),
    [
        ((0, 0, 0, 5), (-64, 48)),
        ((1, 0, 1, 1), (12, -16)),
        ((0, 1, 0, 0), (-6, 2)),
        ((0, 2, 1, 0), (5, -7)),
    ],
)
def test_a_planted_shift_is_recovered(either, fields, shift):
    source = sampled(GRASS, shift[1] / 4, shift[0] / 4, 48).astype(np.uint8)
    vectors, residuals = either(NAME)(accelerator(*fields), source, GRASS)
    assert vectors.shape == (3 << fields[0], 3 << fields[0], 2)
    clear = slice(1 << fields[0], None)
    assert (vectors[clear, clear] == shift).all() and not residuals[clear, clear].any()


def search(source, reference, top, left, side, fields, predictor):
    block = sampled(source, top, left, side)

    def cost(y, x):
        differences = block - sampled(reference, top + y, left + x, side)
        tiles = differences.reshape(side // 4, 4, -1, 4).swapaxes(1, 2)
        return np.abs(HAAR @ tiles @ HAAR.T if fields[2] else tiles).sum()

    (cx, cy), reach = (int(each / 4) for each in predictor), range(-2, 3)
    best, _, y, x = min(
        (cost(cy + y, cx + x), abs(x) + abs(y), cy + y, cx + x) for y in reach for x in reach
    )
    for step in (0.5, 0.25)[: fields[1]]:
        for near in itertools.product((y - step, y, y + step), (x - step, x, x + step)):
            if cost(*near) < best:
                best, (y, x) = cost(*near), near
    return 4 * x, 4 * y, best


@pytest.mark.parametrize("fields", [(0, 2, 1, 0), (1, 1, 0, 0), (2, 2, 0, 0), (2, 0, 1, 0)])
def test_a_region_with_predictors_matches_a_search_block_by_block(either, rng, fields):
    kernel, blocks = either(NAME), 1 << fields[0]
    # Few grey levels, so that there are ties.
    source, reference = (
        data.camera()[100:125, 200:230] & 0xE0,
        data.camera()[98:125, 199:232] & 0xE0,
    )
    predictors = rng.integers(-23, 23, (2, 2, 2), np.int16)
    buffer, side = kernel.device.buffer, 16 // blocks
    vectors = buffer(shape=(2 * blocks, 2 * blocks, 2), dtype=np.int16)
    residuals = buffer(shape=(2 * blocks, 2 * blocks), dtype=np.uint16)
    images = [accel.Image2D(buffer(each)) for each in (source, reference)]
    arguments = accelerator(*fields), *images, buffer(predictors), vectors, residuals
    kernel.launch(*arguments, global_size=(20, 17), global_offset=(9, 3)).wait()
    got = np.dstack([vectors.read(), residuals.read()])
    for j, i in np.ndindex(got.shape[:2]):
        predictor = predictors[j // blocks, i // blocks]
        wanted = search(source, reference, 3 + side * j, 9 + side * i, side, fields, predictor)
        assert tuple(got[j, i]) == wanted


def test_vectors_and_residuals_saturate(either):
    white = np.full((16, 16), 255, np.uint8)
    checks = np.indices((16, 16)).sum(0).astype(np.uint8) % 2 * 255
    vectors, _ = either(NAME)((0, 0, 0, 0), white, ~white, np.int16([[[32767, -32768]]]))
    assert vectors.tolist() == [[[32764, -32768]]]
    assert either(NAME)((0, 0, 1, 0), checks, ~white)[1].item() == 65280
    corners = np.tile(np.uint8([[255, 0, 0, 0]] * 3 + [[0, 255, 255, 0]]), (4, 4))
    assert either(NAME)((0, 0, 1, 0), corners, ~white)[1].item() == 65535


def test_impossible_launches_are_refused(numpy_device):
    kernel, buffer = numpy_device.kernel(NAME), numpy_device.buffer
    image = accel.Image2D(buffer(GRASS))
    arguments = [accelerator(), image, image, None, buffer(4), None]
    kernel.launch(*arguments, global_size=(16, 16)).wait()
    with pytest.raises(WorkDimensionError, match=r"takes \(x, y\)"):
        kernel.launch(*arguments, global_size=16)
    with pytest.raises(ImageSizeError, match=r"origin_x is 100 .* the region leaves the image"):
        kernel.launch(*arguments, global_size=(16, 16), global_offset=(100, 0))
    with pytest.raises(BufferSizeError, match="has 4 bytes, but this launch needs 8"):
        kernel.launch(*arguments, global_size=(17, 16))
    with pytest.raises(TypeError, match="takes an Image2D"):
        kernel.launch(arguments[0], buffer(GRASS), *arguments[2:], global_size=(16, 16))
    with pytest.raises(ArgumentError, match="each byte is a field of the descriptor"):
        kernel((0, 0, 0, 2), GRASS, GRASS)
