"""``pocl.vote.u32`` and ``pocl.vote.u8``."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, unsigned

from ..arguments import Input, Output
from ..calls import Array
from ..definition import Definition, kernel
from ..parts.flow import if_used, link
from ..parts.pipeline import Steps, each_lane, fit, fold, tree
from ..streams import beat_of
from . import pocl

_NAMES = [f"input{number}" for number in range(8)]
_BLOCK = 1 << 16
"""Elements at a time, so that the counts stay in the cache."""


def _reference(num_inputs: int, **arrays: Any) -> Array:
    winners = arrays["input0"].copy()
    for start in range(0, winners.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        inputs = [arrays[name][block] for name in _NAMES[:num_inputs]]
        winner, most = winners[block], np.uint8(0)
        # The first input with a value has the most equal ones after it. The last cannot win.
        for number, own in enumerate(inputs[:-1]):
            votes = sum((own == other).view(np.uint8) for other in inputs[number + 1 :])
            if number:
                winner ^= (winner ^ own) * (votes > most)
            most = np.maximum(most, votes)
    return winners


def _call(plain: Callable[..., Any], *inputs: Array) -> Array:
    if not 1 <= len(inputs) <= len(_NAMES):
        raise TypeError(f"a vote takes 1 to {len(_NAMES)} arrays, but got {len(inputs)}")
    return plain(len(inputs), *inputs)


def _vote(m: Module, output: Any, num_inputs: Any, **streams: Any) -> None:
    """The commonest value among the inputs, element by element."""
    used = Signal(len(_NAMES), reset_less=True)
    m.d.sync += used.eq(Cat(num_inputs > number for number in range(len(_NAMES))))

    def lane(m: Module, *values: Any) -> Steps:
        agreeing = [
            Cat(own == other for other in values[at + 1 :]) & used[at + 1 :]
            for at, own in enumerate(values[:-1])
        ]
        agreeing, candidates = yield agreeing, values[:-1]
        votes = [fit(fold(operator.add, list(each)), unsigned(3)) for each in agreeing]
        entries = yield [Cat(each) for each in zip(votes, candidates, strict=True)]
        return (yield from tree(lambda a, b: Mux(b[:3] > a[:3], b, a), entries, ways=2))[3:]

    inputs = [if_used(m, streams[name], used[number]) for number, name in enumerate(_NAMES)]
    link(m, each_lane(m, "vote", lane, inputs, beat_of(output).element), output)


def _define(bits: int, type_name: str) -> Definition:
    dtype = f"uint{bits}"
    return kernel(
        Output("output", dtype, type_name=type_name, const=True),
        *pocl.sizes("num_inputs", 1, len(_NAMES)),
        *(
            Input(name, dtype, type_name=type_name, optional=at > 0 and f"num_inputs > {at}")
            for at, name in enumerate(_NAMES)
        ),
        name=f"pocl.vote.u{bits}",
        version=pocl.VERSION,
        reference=_reference,
        call=_call,
        notes="Ours: a tie goes to the first input, and unused inputs may be NULL. `output` is "
        "reported as const, as in PoCL, but written.",
    )(_vote)


VOTES = [_define(32, "int*"), _define(8, "char*")]
