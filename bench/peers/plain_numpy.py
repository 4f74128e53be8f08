"""The catalogue's results as someone who knows numpy well would write them, with no checks."""

import itertools
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sobel(image: Any) -> tuple[Any, Any]:
    p = np.pad(image, 1, "edge").astype(np.int16)
    dx, dy = p[:, 2:] - p[:, :-2], p[2:] - p[:-2]
    return dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:]


def magnitude(x: Any, y: Any) -> Any:
    return (np.abs(x) + np.abs(y)).view(np.uint16)


def phase(x: Any, y: Any) -> Any:
    return (np.arctan2(y, x, dtype=np.float64) * (127.5 / np.pi) + 128).astype(np.uint8)


def suppress(m: Any, angle: Any, lower: int, upper: int) -> Any:
    p, a = np.pad(m, 1, "edge"), angle & 127
    keep = ((a < 16) | (a > 111)) & (m >= p[1:-1, :-2]) & (m >= p[1:-1, 2:])
    keep |= (a >= 16) & (a < 48) & (m >= p[:-2, :-2]) & (m >= p[2:, 2:])
    keep |= (a >= 48) & (a < 81) & (m >= p[:-2, 1:-1]) & (m >= p[2:, 1:-1])
    keep |= (a >= 81) & (a < 112) & (m >= p[:-2, 2:]) & (m >= p[2:, :-2])
    return (keep & (m > lower)) * ((m > upper) * np.uint8(128) + np.uint8(127))


def canny(image: Any, lower: int, upper: int) -> Any:
    x, y = sobel(image)
    return suppress(magnitude(x, y), phase(x, y), lower, upper)


def _centres(count: int, size: int) -> Any:
    return ((np.arange(count, dtype="f4") + 0.5) * np.float32(size / count) - 0.5).clip(0, size - 1)


def nearest(image: Any, height: int, width: int) -> Any:
    ys, xs = (
        _centres(*each).astype(float) for each in zip((height, width), image.shape, strict=False)
    )
    return image.take((ys + 0.5).astype(int), 0).take((xs + 0.5).astype(int), 1)


def bilinear(image: Any, height: int, width: int) -> Any:
    for axis, count in enumerate((height, width)):
        u = _centres(count, image.shape[axis])
        first, a = u.astype(int), (u % 1 * 4096).astype(np.uint32)
        a = a.reshape(-1, *[1] * (image.ndim - 1 - axis))
        image = image.take(first, axis) * (4096 - a) + image.take(first + 1, axis, mode="clip") * a
    return (image + 2**23 >> 24).astype(np.uint8)


def convert(image: Any, norm: float, offset: float) -> Any:
    return (image.astype(np.float32) - offset) / norm


def minmaxloc(image: Any) -> tuple[Any, ...]:
    low, high = (np.unravel_index(each, image.shape) for each in (image.argmin(), image.argmax()))
    return image[low], image[high], low[::-1], high[::-1]


def vote(*inputs: Any) -> Any:
    winner, most = inputs[0], 0
    for at, own in enumerate(inputs[:-1]):
        votes = sum((own == other).view(np.uint8) for other in inputs[at + 1 :])
        winner, most = np.where(votes > most, own, winner), np.maximum(votes, most)
    return winner


def _requantise(total: Any, bias: int, scale: int, shift: int) -> Any:
    return (
        ((total.astype(np.int64) + bias) * scale + (1 << shift - 1) >> shift)
        .clip(0, 127)
        .astype("i1")
    )


def _correlate(planes: Any, weights: Any) -> Any:
    patches = sliding_window_view(planes, weights.shape[2:], (1, 2)).transpose(0, 3, 4, 1, 2)
    return np.tensordot(weights, patches, 3)


def conv_i8(input: Any, weights: Any, *settings: int) -> Any:
    return _requantise(_correlate(input.astype("f4"), weights.astype("f4")), *settings)


def dense(input: Any, weights: Any, *settings: int) -> Any:
    return _requantise(weights.astype("f4") @ input.astype("f4"), *settings)


def pool(planes: Any, window: int, stride: int) -> Any:
    views = sliding_window_view(planes, (window, window), (1, 2))[:, ::stride, ::stride]
    return reduce(
        np.maximum, (views[..., r, s] for r, s in itertools.product(range(window), repeat=2))
    )


def sgemm(a: Any, b: Any, c: Any = None, alpha: float = 1, beta: float = 0) -> Any:
    product = a.astype("f4", copy=False) @ b.astype("f4", copy=False)
    return product if c is None else alpha * product + beta * c


def conv(input: Any, weights: Any, stride: int, padding: int) -> Any:
    assert stride == 1
    padded = np.pad(input, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return np.stack([_correlate(each, weights) for each in padded])
