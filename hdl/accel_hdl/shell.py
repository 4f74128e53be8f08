"""The shell: control registers and a DMA engine for each buffer, around a datapath."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, ResetInserter, Signal
from amaranth.lib import wiring

from . import axi, rules
from .commanded import Commanded, CommandedReader, CommandedWriter
from .control import ControlRegisters
from .interface import Argument, Interface, Port
from .pipes import PipeReader, PipeWriter
from .reader import Reader
from .streams import Beat, Narrow, Widen, beat_of, port_of, shape_of
from .writer import Writer


@dataclass(frozen=True)
class Datapath:
    """What goes inside the shell."""

    build: Callable[[Module, Mapping[str, Any]], None]
    """Adds the logic to a module, given every stream, scalar and constant by name."""
    lanes: Mapping[str, int]
    """Elements in a beat, for each buffer."""
    always_ready: bool = False
    """A promise never to stall an input, which saves its FIFO."""


@dataclass(frozen=True)
class Duplex:
    """The two streams of an in-out buffer: its old content, and its new."""

    i: Any
    o: Any


class Shell(wiring.Component):
    """A Vitis RTL kernel. It is done once every input is consumed and every output is in memory.

    The engines and the datapath are held in reset between launches, so each launch finds their
    registers at their initial values.
    """

    s_axi_control: Any
    interrupt: Signal

    def __init__(self, interface: Interface, datapath: Datapath) -> None:
        self._interface, self._datapath = interface, datapath
        super().__init__(axi.kernel_signature(interface))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        interface = self._interface
        if interface.free_running:
            self._build_core(m, Const(0), {})
            return m
        m.submodules.control = control = ControlRegisters(interface)
        wiring.connect(m, wiring.flipped(self.s_axi_control), control.bus)
        if interface.interrupt:
            m.d.comb += self.interrupt.eq(control.interrupt)

        idle = Signal(init=1)
        finished, errors = self._build_core(m, idle, control.arguments)
        m.d.comb += [control.idle.eq(idle), control.done.eq(~idle & finished.all())]
        with m.If(control.done):
            m.d.sync += [idle.eq(1), control.errors.eq(errors)]
        with m.Elif(control.start):
            m.d.sync += idle.eq(0)
        return m

    def _build_core(self, m: Module, idle: Any, registers: Mapping[str, Any]) -> tuple[Any, Any]:
        """The engines and the datapath. Returns each engine's done, and each port's error."""
        interface = self._interface

        def add(name: str, part: Any) -> Any:
            m.submodules[name] = ResetInserter(idle)(part)
            return part

        values = {each.name: registers.get(each.name, 0) for each in interface.scalars}
        values |= interface.constants
        streams, finished, errors = {}, [], []
        for port in interface.ports:
            (argument,) = interface.buffers_on(port)
            ends = [self._read(m, add, port, argument, values)] if port.reads else []
            ends += [self._write(m, add, port, argument, values)] if port.writes else []
            engines, views = zip(*ends, strict=True)
            streams[argument.name] = Duplex(*views) if len(views) == 2 else views[0]
            finished += [engine.done for engine in engines]
            addressed = () if port.stream else engines
            m.d.comb += [engine.address.eq(registers[argument.name]) for engine in addressed]
            errors.append(Cat(engine.error for engine in addressed).any())
        pins = {each.name: getattr(self, each.name) for each in interface.pins}
        self._datapath.build(add("datapath", Module()), streams | values | pins)
        return Cat(finished), Cat(errors)

    def _beats(self, port: Port, argument: Argument) -> tuple[Beat, Beat]:
        """A bus word, and a datapath's beat. They differ when a beat is below AXI's 32 bits."""
        element = shape_of(argument.element)
        return (
            Beat(element, port.data_width // element.width),
            Beat(element, self._datapath.lanes[argument.name]),
        )

    def _attach(self, m: Module, engine: Any, port: Port) -> None:
        bus = getattr(self, port.name)
        for name in (*axi.CHANNELS, "t"):
            if name in engine.signature.members:
                wiring.connect(m, getattr(engine, name), wiring.flipped(getattr(bus, name)))

    def _read(
        self, m: Module, add: Callable[..., Any], port: Port, argument: Argument, values: Any
    ) -> tuple[Any, Any]:
        word, beat = self._beats(port, argument)
        always_ready = self._datapath.always_ready and word == beat
        if port.stream:
            reader = PipeReader(port, word, counted=not self._interface.free_running)
            m.d.comb += [reader.o.ready.eq(1)] * always_ready
        else:
            engine = CommandedReader if argument.commanded else Reader
            reader = engine(port, word, always_ready=always_ready)
        reader = add(f"read_{argument.name}", reader)
        self._attach(m, reader, port)
        source = reader.o
        if word != beat:
            narrow = add(f"narrow_{argument.name}", Narrow(word, lanes=beat.lanes))
            wiring.connect(m, reader.o, narrow.i)
            if self._datapath.always_ready:
                m.d.comb += narrow.o.ready.eq(1)
            source = narrow.o
        if argument.commanded:
            return reader, Commanded(reader.request, source)
        # Registered, since a size rule may multiply. Arguments settle well before a start.
        m.d.sync += reader.count.eq(argument.count_for(values))
        return reader, source

    def _write(
        self, m: Module, add: Callable[..., Any], port: Port, argument: Argument, values: Any
    ) -> tuple[Any, Any]:
        word, beat = self._beats(port, argument)
        constants = self._interface.constants
        fixed = all(rules.names_in(rule) <= constants.keys() for rule in argument.shape)
        tiny = fixed and not argument.optional and argument.count_for(constants) <= 2 * word.lanes
        engine = CommandedWriter if argument.commanded else Writer
        writer = (
            PipeWriter(port, word) if port.stream else engine(port, word, burst=1 if tiny else 32)
        )
        writer = add(f"write_{argument.name}", writer)
        self._attach(m, writer, port)
        sink = writer.i
        if word != beat:
            widen = add(f"widen_{argument.name}", Widen(beat, lanes=word.lanes))
            wiring.connect(m, widen.o, writer.i)
            sink = widen.i
        if argument.optional:
            sink = _unless_unused(m, sink, argument.is_used(values))
        return writer, Commanded(writer.request, sink) if argument.commanded else sink


def _unless_unused(m: Module, sink: Any, used: Any) -> Any:
    """A stream into ``sink`` of which, unless ``used``, only an empty last beat arrives."""
    gated = port_of(beat_of(sink)).flip().create()
    m.d.comb += [sink.p.eq(gated.p), sink.valid.eq(gated.valid), gated.ready.eq(sink.ready)]
    with m.If(used == 0):
        m.d.comb += [sink.p.keep.eq(0), sink.valid.eq(gated.valid & gated.p.last)]
    return gated
