"""Pipelines written as generators, in which ``a, b = yield a, b`` is a stage of registers."""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Shape, Signal, Value
from amaranth.lib import data, stream

from ..streams import Beat, join, port_of

Steps = Generator[Any, Any, Any]


def named(m: Module, value: Any, name: str) -> Any:
    """Amaranth copies an expression wherever it is used, so one used twice needs a signal."""
    signal = Signal.like(value, name=name)
    m.d.comb += signal.eq(value)
    return signal


def fit(value: Any, shape: Shape) -> Value:
    """Wrap or extend to exactly ``shape``."""
    value = Value.cast(value)
    if len(value) < shape.width:
        value = value | Const(0, Shape(shape.width, value.shape().signed))
    bits = value[: shape.width]
    return bits.as_signed() if shape.signed else bits


def clamp(value: Any, least: Any, greatest: Any) -> Any:
    return Mux(value > greatest, greatest, Mux(value < least, least, value))


def smaller(first: Any, second: Any) -> Any:
    return Mux(first < second, first, second)


def larger(first: Any, second: Any) -> Any:
    return Mux(first > second, first, second)


def fold(combine: Callable[[Any, Any], Any], terms: Sequence[Any]) -> Any:
    """Combine ``terms``, in order, in a balanced tree with no registers."""
    half = len(terms) // 2
    return combine(fold(combine, terms[:half]), fold(combine, terms[half:])) if half else terms[0]


def tree(combine: Callable[[Any, Any], Any], terms: Sequence[Any], *, ways: int = 4) -> Steps:
    """As :func:`fold`, with a stage after each ``ways`` terms are combined."""
    while len(terms) > 1:
        terms = yield [fold(combine, terms[at : at + ways]) for at in range(0, len(terms), ways)]
    return terms[0]


def together(*members: Any) -> Steps:
    """Run pipelines side by side, and give all their results at the time of the longest.

    A member that is no generator is a value, which is delayed to match.
    """
    running = [isinstance(each, Generator) for each in members]
    held: list[Any] = [None if isinstance(each, Generator) else each for each in members]
    while True:
        for index, each in enumerate(members):
            if running[index]:
                try:
                    held[index] = each.send(held[index])
                except StopIteration as stop:
                    held[index], running[index] = stop.value, False
        if not any(running):
            return held
        held = yield held


def register(m: Module, value: Any, name: str) -> Any:
    """``value`` a cycle later. Tuples and lists keep their structure, and constants stay so."""
    if isinstance(value, tuple | list):
        held = [register(m, each, f"{name}_{index}") for index, each in enumerate(value)]
        return held if isinstance(value, list) else tuple(held)
    if isinstance(value, Const):
        return value
    held = Signal.like(value, name=name, reset_less=True)
    m.d.sync += held.eq(value)
    return held


def run(m: Module, steps: Any, name: str) -> tuple[Any, int]:
    """Build a pipeline in ``m``. Returns its result, and the number of stages before that."""
    if not isinstance(steps, Generator):
        return steps, 0
    stages, held = 0, None
    try:
        while True:
            held = register(m, steps.send(held), f"{name}{stages}")
            stages += 1
    except StopIteration as stop:
        return stop.value, stages


def delayed(m: Module, flag: Any, cycles: int, name: str = "valid") -> Any:
    """``flag`` some cycles later. Unlike a pipeline's registers, these are reset."""
    if not cycles:
        return flag
    line = Signal(cycles, name=name)
    m.d.sync += line.eq(Cat(flag, line))
    return line[-1]


def stage(
    m: Module, name: str, function: Callable[..., Any], sources: Sequence[Any], sink: Any = None
) -> Any:
    """Send what ``function(m, *payloads)`` makes of the joined ``sources`` to the stream ``sink``.

    The function may be a generator. It returns the fields of the payload as a dict, with a list
    for an array. Without a ``sink``, a stream is made to suit. Returns the sink. One payload per
    cycle; the whole pipeline stands still while the sink refuses one.
    """
    advance, inner = Signal(name=f"{name}_advance"), Module()
    m.submodules[name] = EnableInserter(advance)(inner)
    valid = join(m, sources, advance)
    fields, stages = run(inner, function(inner, *(each.p for each in sources)), "stage")
    if sink is None:
        sink = stream.Signature(_layout_of(fields)).create(path=(name,))
    payload = Signal.like(sink.p, name="payload", reset_less=True)
    for field, value in fields.items():
        if isinstance(value, list):
            element = Shape.cast(payload[field].shape().elem_shape)
            value = Cat(fit(each, element) for each in value)
        inner.d.sync += Value.cast(payload[field]).eq(value)
    m.d.comb += [
        sink.p.eq(payload),
        sink.valid.eq(delayed(inner, valid, stages + 1)),
        advance.eq(~sink.valid | sink.ready),
    ]
    return sink


def _layout_of(fields: Mapping[str, Any]) -> data.StructLayout:
    return data.StructLayout(
        {
            name: data.ArrayLayout(value[0].shape(), len(value))
            if isinstance(value, list)
            else value.shape()
            for name, value in fields.items()
        }
    )


def each_lane(
    m: Module, name: str, function: Callable[..., Any], sources: Sequence[Any], result: Shape
) -> Any:
    """A stream of beats whose elements are ``function(m, *elements)`` of those of ``sources``."""

    def lanes(m: Module, *beats: Any) -> Steps:
        steps = [function(m, *each) for each in zip(*(beat.data for beat in beats), strict=True)]
        *results, keep, last = yield from together(*steps, beats[0].keep, beats[0].last)
        return {"data": results, "keep": keep, "last": last}

    sink = port_of(Beat(result, len(sources[0].p.keep))).create(path=(name,))
    return stage(m, name, lanes, sources, sink)
