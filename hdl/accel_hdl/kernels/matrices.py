"""The three matrix products."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from amaranth import Module, Mux, unsigned

from ..arguments import InOut, Input, Output, Scalar
from ..calls import Array
from ..commanded import Commanded
from ..definition import kernel
from ..errors import ArgumentError
from ..natural import with_axes
from ..parts import float32
from ..parts.flow import through
from ..parts.multiply_add import FLOAT32, ROWS
from ..parts.pipeline import Steps, each_lane, stage, together
from ..parts.tiling import Tiling
from ..streams import Widen, beat_of
from . import pocl

ALPHA_BETA = [Scalar("alpha", np.float32), Scalar("beta", np.float32)]
SCALAR_LANES = "min(8, bus_width // 32)"
SCALING_LANES = "min(4, lanes // 2, bus_width // 32)"
_WIDE = "min(lanes, bus_width // 32)"
_SUM = "The sum is ordered by k, and not fused. The global size is ignored."
_HALVES = [
    Input("A", np.float16, ("K", "M"), commanded=True),
    Input("B", np.float16, ("N", "K"), commanded=True),
]


@np.errstate(all="ignore")
def ordered_product(a: Array, b: Array) -> Array:
    a, b = a.astype(np.float32), b.astype(np.float32)
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return float32.canonical(total)


@np.errstate(all="ignore")
def _blas_product(a: Array, b: Array) -> Array:
    return a.astype(np.float32, copy=False) @ b.astype(np.float32, copy=False)


@np.errstate(all="ignore")
def _scaled(product: Any, A: Array, B: Array, C: Array, alpha: Any, beta: Any) -> Array:
    total = product(B, A)
    total *= alpha
    total += beta * C
    return float32.canonical(total)


def scale_and_add(
    m: Module, sums: Any, old: Any, alpha: Any, beta: Any, *, ignoring: Any = 0
) -> Any:
    """A stream of ``alpha * sums + beta * old``, or only the first term while ``ignoring``."""

    def lane(m: Module, total: Any, old: Any) -> Steps:
        products = float32.multiply(m, total, alpha), float32.multiply(m, old, beta)
        first, second = yield from together(*products)
        first, second = yield first, Mux(ignoring, float32.constant(-0.0), second)
        return (yield from float32.add(m, first, second))

    return each_lane(m, "scale", lane, [sums, old], unsigned(32))


def _widened(m: Module, name: str, source: Commanded) -> Commanded:
    if beat_of(source.data).element.width == 32:
        return source
    singles = each_lane(m, name, float32.from_half, [source.data], unsigned(32))
    return Commanded(source.request, singles)


def _multiply(
    m: Module, a: Commanded, b: Commanded, sizes: Any, lanes: int, target: Commanded
) -> tuple[Tiling, dict[str, Any], Any]:
    """Row-major ``a @ b``: its tiling, its strides, and its rows in beats that suit ``target``."""
    rows, columns, depth = sizes
    a, b = _widened(m, "widen_a", a), _widened(m, "widen_b", b)
    tiling = Tiling(m, 1, rows=(rows, ROWS), columns=(columns, lanes))
    at = tiling.loops("vectors_at", k=depth)
    run = {"start": at.linear(columns=lanes, k=columns), "count": at.count("columns")}
    stage(m, "ask_vectors", lambda m, _: run, [at], b.request)
    vectors = through(m, "vectors", Widen(beat_of(b.data), lanes=lanes), b.data)
    scalars = tiling.scalars(a, {"rows": depth * ROWS}, depth)
    sums = tiling.multiply(scalars, vectors, depth, FLOAT32, beat_of(target.data).lanes)
    return tiling, {"rows": columns * ROWS, "columns": lanes, "row": columns}, sums


def _factors(A: Any, B: Any) -> tuple[Array, Array]:
    a, b = with_axes(A, "A", "M, K"), with_axes(B, "B", "K, N")
    if a.shape[1] != len(b):
        raise ArgumentError(f"A has shape {a.shape}, so B needs {a.shape[1]} rows; it has {len(b)}")
    return a, b


def _call_row_major(plain: Callable[..., Any], A: Array, B: Array) -> Array:
    return plain(*_factors(A, B))


def _call_column_major(plain: Callable[..., Any], A: Array, B: Array) -> Array:
    a, b = _factors(A, B)
    return plain(a.T, b.T).T


def _call_scaled(
    plain: Callable[..., Any], A: Array, B: Array, C: Array, alpha: float = 1, beta: float = 1
) -> Array:
    a, b = _factors(A, B)
    if (c := with_axes(C, "C", "M, N")).shape != (shape := (len(a), b.shape[1])):
        raise ArgumentError(f"argument 'C' has shape {c.shape}, but A @ B has {shape}")
    return plain(a.T, b.T, c.T.copy(), alpha, beta).T


def _draw(random: np.random.Generator, length: int, lanes: int) -> dict[str, int]:
    reach = min(length, 2 * max(lanes, ROWS) + 2)
    return dict(
        zip(
            "MNK",
            random.permutation([reach, *random.integers(1, 2 + min(reach, 10), 2)]),
            strict=True,
        )
    )


def _options(scalars: str, vectors: str, results: str) -> dict[str, Any]:
    return {
        "version": pocl.VERSION,
        "global_size": (),
        "lanes": {scalars: SCALAR_LANES, vectors: _WIDE, "C": results},
        "draw": _draw,
        "small": {"lanes": 2},
    }


@kernel(
    Input("A", np.float32, ("M", "K"), commanded=True),
    Input("B", np.float32, ("K", "N"), commanded=True),
    Output("C", np.float32, ("M", "N"), commanded=True),
    *pocl.sizes("M N K"),
    pocl.lanes(64),
    name="pocl.sgemm.local.f32",
    reference=lambda A, B: ordered_product(A, B),
    fast=lambda A, B: _blas_product(A, B),
    call=_call_row_major,
    notes=f"Any sizes, where PoCL needs multiples of 16. {_SUM}",
    **_options("A", "B", _WIDE),
)
def sgemm(m: Module, A: Any, B: Any, C: Any, M: Any, N: Any, K: Any, lanes: int) -> None:
    """Multiply row-major matrices."""
    tiling, strides, sums = _multiply(m, A, B, (M, N, K), lanes, C)
    tiling.store(C, strides, sums)


# A column-major product is the row-major product of the same memory, with the factors exchanged.
@kernel(
    *_HALVES,
    Output("C", np.float32, ("N", "M"), commanded=True),
    *pocl.sizes("M N K"),
    pocl.lanes(64),
    name="pocl.sgemm.tensor.f16f16f32",
    reference=lambda A, B: ordered_product(B, A),
    fast=lambda A, B: _blas_product(B, A),
    call=_call_column_major,
    notes=f"Any sizes. Inputs are widened to float32. {_SUM}",
    **_options("B", "A", _WIDE),
)
def tensor(m: Module, A: Any, B: Any, C: Any, M: Any, N: Any, K: Any, lanes: int) -> None:
    """Multiply column-major matrices of halves."""
    tiling, strides, sums = _multiply(m, B, A, (N, M, K), lanes, C)
    tiling.store(C, strides, sums)


@kernel(
    *_HALVES,
    InOut("C", np.float32, ("N", "M"), commanded=True),
    *pocl.sizes("M N K"),
    *ALPHA_BETA,
    pocl.lanes(64),
    name="pocl.sgemm.scale.tensor.f16f16f32",
    reference=partial(_scaled, ordered_product),
    fast=partial(_scaled, _blas_product),
    call=_call_scaled,
    notes="As the unscaled one. Both products are rounded, then their sum. C is always read.",
    **_options("B", "A", SCALING_LANES),
)
def scaled(
    m: Module, A: Any, B: Any, C: Any, M: Any, N: Any, K: Any, alpha: Any, beta: Any, lanes: int
) -> None:
    """`alpha * A @ B + beta * C`, for column-major matrices."""
    tiling, strides, sums = _multiply(m, B, A, (N, M, K), lanes, C.o)
    tiling.store(C.o, strides, scale_and_add(m, sums, tiling.load(C.i, strides), alpha, beta))


MATRICES = [sgemm, scaled, tensor]
