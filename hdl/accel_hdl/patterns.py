"""Map and reduce: kernels written as a function of one element."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Shape, Signal, Value

from .arguments import Constant, Input, Output
from .axi import fired
from .definition import ByName, Definition, declare
from .interface import Argument, Interface
from .parts.pipeline import clamp, fit, fold, register, run
from .streams import beat_of, fork, join

Decorator = Callable[[Callable[..., Any]], Definition]
Combine = Callable[[Any, Any], Any]


def saturate(value: Value, shape: Shape) -> Value:
    """Clamp ``value`` to what ``shape`` can hold."""
    greatest = 2 ** (shape.width - shape.signed) - 1
    least = -greatest - 1 if shape.signed else 0
    return fit(clamp(value, least, greatest), shape)


class _Pipeline:
    """Runs a function on every lane of the joined inputs, and keeps their flags in step."""

    def __init__(
        self, m: Module, interface: Interface, io: Mapping[str, Any], advance: Any
    ) -> None:
        self.m = Module()
        m.submodules.lanes = self.m if advance is None else EnableInserter(advance)(self.m)
        self._interface = interface
        self._sources = {each.name: _source(io, each) for each in interface.inputs}
        hidden = {each.name for each in interface.buffers + interface.global_sizes}
        self._shared = {name: value for name, value in io.items() if name not in hidden}
        first = next(iter(self._sources.values()))
        self.valid = join(m, list(self._sources.values()), Const(1) if advance is None else advance)
        self.keep, self.last = first.p.keep, first.p.last

    def apply(self, function: ByName) -> list[tuple[Any, ...]]:
        """For each output, its value in every lane."""
        results, stages = [], 0
        for lane in range(len(self.keep)):
            elements = {name: source.p.data[lane] for name, source in self._sources.items()}
            steps = function({"m": self.m, **elements, **self._shared})
            result, stages = run(self.m, steps, f"lane{lane}_stage")
            results.append(result if isinstance(result, tuple) else (result,))
        outputs = self._interface.outputs
        if len(results[0]) != len(outputs) or any(each is None for each in results[0]):
            raise TypeError(
                f"the datapath of {self._interface.name!r} must return a value for each of "
                + ", ".join(each.name for each in outputs)
            )
        for _ in range(stages):
            self.delay()
        return list(zip(*results, strict=True))

    def delay(self) -> None:
        valid = Signal(name="valid")
        self.m.d.sync += valid.eq(self.valid)
        self.valid = valid
        self.keep = register(self.m, self.keep, "keep")
        self.last = register(self.m, self.last, "last")


def _source(io: Mapping[str, Any], buffer: Argument) -> Any:
    return io[buffer.name].i if buffer.writable else io[buffer.name]


def _sink(io: Mapping[str, Any], buffer: Argument) -> Any:
    return io[buffer.name].o if buffer.readable else io[buffer.name]


def _build_map(function: ByName, m: Module, interface: Interface, io: Mapping[str, Any]) -> None:
    advance = Signal()
    pipeline = _Pipeline(m, interface, io, advance)
    sinks = [_sink(io, each) for each in interface.outputs]
    results = [
        register(pipeline.m, Cat(fit(value, beat_of(sink).element) for value in lanes), "result")
        for sink, lanes in zip(sinks, pipeline.apply(function), strict=True)
    ]
    pipeline.delay()
    for sink, result in zip(sinks, results, strict=True):
        m.d.comb += sink.p.eq(Cat(result, pipeline.keep, pipeline.last))
    m.d.comb += advance.eq(~pipeline.valid | fork(m, pipeline.valid, sinks))


def _build_reduce(
    function: ByName,
    combine: Combine,
    identity: int,
    m: Module,
    interface: Interface,
    io: Mapping[str, Any],
) -> None:
    sink = io[interface.outputs[0].name]
    shape = beat_of(sink).element
    # Several inputs must wait for each other, but the pipeline behind them never stalls.
    pipeline = _Pipeline(m, interface, io, None)

    def narrowed(value: Any) -> Value:
        value = Value.cast(value)
        return fit(value, shape) if len(value) >= shape.width else value

    (lanes,) = pipeline.apply(function)
    terms = [Mux(pipeline.keep[i], narrowed(term), identity) for i, term in enumerate(lanes)]
    while True:
        # Four terms to a stage: two operators in series keep the clock high.
        groups = [terms[start : start + 4] for start in range(0, len(terms), 4)]
        partials = [narrowed(fold(combine, group)) for group in groups]
        terms = [register(pipeline.m, each, "partial") for each in partials]
        pipeline.delay()
        if len(terms) == 1:
            break

    total = Signal(shape, init=identity)
    m.d.comb += [sink.p.data.eq(total), sink.p.keep.eq(1), sink.p.last.eq(1)]
    with m.If(pipeline.valid):
        m.d.sync += [total.eq(combine(total, terms[0])), sink.valid.eq(pipeline.last)]
    with m.Elif(fired(sink)):
        m.d.sync += sink.valid.eq(0)


def _check_streamed(buffers: Sequence[Argument], pattern: str) -> None:
    if not any(each.readable for each in buffers):
        raise ValueError(f"{pattern} kernel needs an input")
    for each in buffers:
        if each.shape != ("n",) or each.length:
            raise ValueError(
                f"{each.name!r} has a shape or a length of its own, but {pattern} kernel goes "
                "through n elements; use @kernel"
            )


def _buffers(members: Sequence[Argument | Constant]) -> list[Argument]:
    return [each for each in members if isinstance(each, Argument) and each.is_buffer]


def elementwise(
    *members: Argument | Constant, reference: Callable[..., Any], **options: Any
) -> Decorator:
    """Declare a kernel that maps each element of its inputs to one of each output.

    The decorated function gets one element of each input, and any scalars and constants that it
    names. It returns a value for each output, wrapped to the output's width. ``a, b = yield a, b``
    puts a pipeline register on those values. One beat per cycle. Options are :func:`kernel`'s.
    """
    _check_streamed(_buffers(members), "an elementwise")
    options.setdefault("global_offset", "elements")

    def decorate(function: Callable[..., Any]) -> Definition:
        build = partial(_build_map, ByName(function))
        return declare(function, members, build, reference=reference, pattern="map", **options)

    return decorate


def reduction(
    *members: Argument | Constant,
    reference: Callable[..., Any],
    combine: Combine = operator.add,
    identity: int = 0,
    **options: Any,
) -> Decorator:
    """Declare a kernel that folds its inputs into one output of shape ``()``.

    The decorated function turns one element of each input into a term, as in :func:`elementwise`.
    ``combine`` joins two Amaranth values and must be associative; ``identity`` is the result for
    no elements. One beat per cycle.
    """
    inputs = [each for each in _buffers(members) if not each.writable]
    outputs = [each for each in _buffers(members) if each.writable]
    _check_streamed(inputs, "a reduction")
    if [(each.kind, each.shape) for each in outputs] != [("out", ())]:
        raise ValueError("a reduction kernel has exactly one Output, of shape ()")

    def define(function: Callable[..., Any], members: Any, **options: Any) -> Definition:
        build = partial(_build_reduce, ByName(function), combine, identity)
        return declare(function, members, build, pattern="reduce", **options)

    def decorate(function: Callable[..., Any]) -> Definition:
        dtype = outputs[0].element
        merge = define(
            lambda parts: parts,
            (Input("parts", dtype), Output("total", dtype, ())),
            name="merge",
            reference=None,
            lanes=1,
        )
        return define(
            function,
            members,
            reference=reference,
            merge=merge,
            always_ready=len(inputs) == 1,
            **options,
        )

    return decorate
