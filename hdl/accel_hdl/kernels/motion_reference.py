"""Motion estimation in numpy. Arrays of blocks are ``[block y, y, block x, x, macroblock]``."""

import itertools
from typing import Any

import numpy as np

from ..calls import Array

RADII = {0: (2, 2), 1: (4, 4), 5: (16, 12)}
"""(x, y), for each ``search_path_type``."""
_BATCH = 512
"""Macroblocks at a time, so that their differences stay in the cache."""


def _cut(image: Array, top: Array, left: Array, rows: int, columns: int) -> Array:
    ys = np.clip(top + np.arange(rows)[:, None, None], 0, image.shape[0] - 1)
    xs = np.clip(left + np.arange(columns)[:, None], 0, image.shape[1] - 1)
    return image[ys, xs].astype(np.int16)


def _haar(a: Array, b: Array, c: Array, d: Array) -> Array:
    first, second = a + b, c + d
    return np.stack([first + second, first - second, a - b, c - d])


def _cost(differences: Array, haar: int) -> Array:
    blocks, side = differences.shape[:2]
    tiles = differences.reshape(4, 4, 4, 4, -1).transpose(1, 3, 0, 2, 4)
    if haar:
        tiles = _haar(*_haar(*tiles).swapaxes(0, 1))
    sums = np.abs(tiles).view(np.uint16).sum((0, 1), np.uint16)
    return sums.reshape(blocks, side // 4, blocks, side // 4, -1).sum((1, 3), np.int32)


def _interpolated(patch: Array, quarters: Array, axis: int) -> Array:
    """``patch`` has a pixel more on both sides. Each block moves by its own -3 to 3 quarters."""
    quarters = quarters[:, None, :, None]
    weights = np.maximum(-quarters, 0), 4 - np.abs(quarters), np.maximum(quarters, 0)
    side, before = patch.shape[axis] - 2, [slice(None)] * axis
    a, b, c = (w * patch[*before, at : at + side] for at, w in enumerate(weights))
    return a + b + c


def _search(source: Array, window: Array, fields: bytes) -> Array:
    """(x, y, cost) for each block."""
    splits, refinements, haar, path = fields
    blocks, (rx, ry) = 1 << splits, RADII[path]
    shape = (blocks, 16 // blocks, blocks, 16 // blocks, -1)
    candidates = sorted(
        itertools.product(range(-ry, ry + 1), range(-rx, rx + 1)),
        key=lambda each: abs(each[0]) + abs(each[1]),
    )
    costs = np.stack(
        [
            _cost((source - window[ry + 1 + y :, rx + 1 + x :][:16, :16]).reshape(shape), haar)
            for y, x in candidates
        ]
    )
    cost, (dy, dx) = costs.min(0), np.moveaxis(np.array(candidates)[costs.argmin(0)], -1, 0)
    qy = qx = np.zeros(cost.shape, np.int16)
    if refinements:
        reach = np.arange(0, 16, shape[1])[:, None] + np.arange(shape[1] + 2)
        ys = reach[:, :, None, None, None] + ry + dy[:, None, :, None]
        patch = window[ys, reach[:, :, None] + rx + dx[:, None, :, None], np.arange(dx.shape[-1])]
        for size in (2, 1)[:refinements]:
            centre_y, centre_x = qy, qx
            for y in (-size, 0, size):
                rows = _interpolated(patch, centre_y + y, 1)
                for x in (-size, 0, size) if y else (-size, size):
                    pixels = _interpolated(rows, centre_x + x, 3) + 8 >> 4
                    new = _cost(source.reshape(shape) - pixels, haar)
                    qy, qx = np.where(new < cost, (centre_y + y, centre_x + x), (qy, qx))
                    cost = np.minimum(cost, new)
    return np.stack([4 * dx + qx, 4 * dy + qy, cost])


def estimate(
    accelerator: int,
    src_image: Array,
    ref_image: Array,
    prediction_motion_vector_buffer: Array,
    **region: Any,
) -> tuple[Array, Array]:
    fields = accelerator.to_bytes(4, "little")
    (rx, ry), rows = RADII[fields[3]], -(-region["height"] // 16)
    top, left = np.mgrid[: region["height"] : 16, : region["width"] : 16].reshape(2, -1)
    top, left = top + region["origin_y"], left + region["origin_x"]
    shift = np.zeros((2, top.size), int)
    if prediction_motion_vector_buffer.size:
        shift[:] = np.trunc(prediction_motion_vector_buffer.reshape(-1, 2).T / 4)
    batches = []
    for part in (slice(at, at + _BATCH) for at in range(0, top.size, _BATCH)):
        corner = top[part] + shift[1, part] - ry - 1, left[part] + shift[0, part] - rx - 1
        window = _cut(ref_image, *corner, 18 + 2 * ry, 18 + 2 * rx)
        batches.append(_search(_cut(src_image, top[part], left[part], 16, 16), window, fields))
    found = np.concatenate(batches, -1)
    found[:2] += 4 * shift[:, None, None]
    grid = found.reshape(*found.shape[:3], rows, -1).transpose(3, 1, 4, 2, 0)
    vectors = np.clip(grid[..., :2], -(2**15), 2**15 - 1).astype(np.int16)
    return vectors, np.minimum(grid[..., 2], 0xFFFF).astype(np.uint16)
