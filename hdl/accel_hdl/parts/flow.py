"""Joining up streams, whatever they carry."""

from collections.abc import Mapping
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..streams import fork


def link(m: Module, source: Any, sink: Any) -> None:
    """Connect two streams whose payloads have the same bits, whichever way their ports face."""
    m.d.comb += [
        Value.cast(sink.p).eq(Value.cast(source.p)),
        sink.valid.eq(source.valid),
        source.ready.eq(sink.ready),
    ]


def through(m: Module, name: str, part: Any, source: Any) -> Any:
    """Add ``part``, feed ``source`` to its stream ``i``, and return its stream ``o``."""
    m.submodules[name] = part
    link(m, source, part.i)
    return part.o


def spread(m: Module, source: Any, *targets: tuple[Any, Mapping[str, Any]]) -> None:
    """For each payload of ``source``, send one to every target: a sink, and its fields."""
    for sink, fields in targets:
        m.d.comb += [Value.cast(sink.p[name]).eq(value) for name, value in fields.items()]
    m.d.comb += source.ready.eq(fork(m, source.valid, [sink for sink, _ in targets]))


def _view(m: Module, source: Any, valid: Any) -> Any:
    view = stream.Signature(source.p.shape()).create()
    m.d.comb += [view.p.eq(source.p), view.valid.eq(valid)]
    return view


def repeated(m: Module, source: Any, until: Any) -> Any:
    """A stream that offers each payload again and again, up to the time when ``until`` holds."""
    view = _view(m, source, source.valid)
    m.d.comb += source.ready.eq(view.ready & until)
    return view


def filtered(m: Module, source: Any, wanted: Any) -> Any:
    """A stream of the payloads for which ``wanted`` holds."""
    view = _view(m, source, source.valid & wanted)
    m.d.comb += source.ready.eq(view.ready | ~wanted)
    return view


def if_used(m: Module, source: Any, used: Any) -> Any:
    """An optional input. Unless ``used``, it offers meaningless payloads without end."""
    view = _view(m, source, source.valid | ~used)
    m.d.comb += source.ready.eq(view.ready | ~used)
    return view


class Skid(wiring.Component):
    """Cuts a long ``ready`` path, at no cost in latency or rate."""

    i: Any
    o: Any

    def __init__(self, shape: Any) -> None:
        super().__init__({"i": In(stream.Signature(shape)), "o": Out(stream.Signature(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        held, full = Signal.like(self.i.p, reset_less=True), Signal()
        m.d.sync += full.eq(self.o.valid & ~self.o.ready)
        with m.If(~full & ~self.o.ready):
            m.d.sync += held.eq(self.i.p)
        m.d.comb += [
            self.i.ready.eq(~full),
            self.o.valid.eq(self.i.valid | full),
            self.o.p.eq(Mux(full, held, self.i.p)),
        ]
        return m
