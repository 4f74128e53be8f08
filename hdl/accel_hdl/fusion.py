"""Fused pipelines: kernels' datapaths, joined by FIFOs inside one shell."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from amaranth import Module, Signal

from . import rules
from .arguments import Constant
from .calls import bits_of
from .definition import ByName, Definition, declare
from .design import Design
from .interface import Argument, Constraint, Interface, Pin
from .parts.flow import link, through
from .stages import Graph, Stage, Wire, check_wire, drawing
from .streams import Beat, Fifo, Narrow, Widen, beat_of, fork, port_of, shape_of

LEAST_DEPTH = 4
"""In beats: what a FIFO needs to pass one in every cycle."""


class _Branch(NamedTuple):
    wire: Wire
    reader: str | None
    """A stage, or None for the pipeline's own output."""
    argument: Argument
    lanes: int
    """The FIFO's: those of the wider end."""

    def pin(self, number: int) -> Pin:
        beats = max(LEAST_DEPTH, -(-self.wire.depth // self.lanes))
        writer = self.wire.stage or f"input {self.wire.argument.name}"
        reader = self.reader or f"output {self.argument.name}"
        label = f"{self.reader}:{self.argument.name}" if self.reader else self.argument.name
        depth = beats * self.lanes
        return Pin(f"fifo{number}_fill", depth.bit_length(), label, writer, reader, depth)


class _Fusion:
    """One configuration of a pipeline."""

    def __init__(self, function: ByName, outer: Design) -> None:
        interface = self._interface = outer.interface
        given: dict[str, Any] = {each.name: Wire(None, each) for each in interface.inputs}
        given |= {each.name: each.name for each in interface.scalars} | interface.constants
        token = drawing.set(graph := Graph(interface))
        try:
            results = function(given)
        finally:
            drawing.reset(token)
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(interface.outputs):
            names = ", ".join(each.name for each in interface.outputs)
            raise TypeError(f"pipeline {interface.name!r} must return a stream for each of {names}")
        self._stages = graph.stages
        self._results = {
            each.name: check_wire(wire, each, interface.describe(each))
            for each, wire in zip(interface.outputs, results, strict=True)
        }
        self._lanes = {None: outer.datapath.lanes} | {
            s.name: s.design.datapath.lanes for s in graph.stages
        }
        uses = [
            (s.inputs[e.name], s.name, e) for s in graph.stages for e in s.design.interface.inputs
        ]
        uses += [(self._results[each.name], None, each) for each in interface.outputs]
        self._branches = [self._branch(*each) for each in uses]
        made = [(None, each.name) for each in interface.inputs]
        made += [(s.name, each.name) for s in graph.stages for each in s.design.interface.outputs]
        for owner, name in made:
            if (owner, name) not in [each.wire.key for each in self._branches]:
                raise ValueError(
                    f"nothing in {interface.name!r} reads {name!r} of {owner or 'itself'}"
                )
        self.pins = [branch.pin(number) for number, branch in enumerate(self._branches)]

    def _branch(self, wire: Wire, reader: str | None, argument: Argument) -> _Branch:
        ends = self._lanes[wire.stage][wire.argument.name], self._lanes[reader][argument.name]
        return _Branch(wire, reader, argument, max(ends))

    def constraints(self) -> Iterator[Constraint]:
        """The stages', in the pipeline's own names."""
        for stage in self._stages:
            interface = stage.design.interface
            names = interface.constants | dict(stage.scalars)
            ruled = [each for each in interface.scalars if isinstance(names[each.name], str)]
            limits = [
                Constraint(f"{each.limits[0]} <= {each.name} <= {each.limits[1]}")
                for each in ruled
                if each.element.kind != "f"
            ]
            for each in (*interface.constraints, *limits):
                cure = f"that is for stage {stage.name}{each.cure and ': '}{each.cure}"
                yield Constraint(_substituted(each.rule, names), cure)

    def draw(self, random: np.random.Generator, length: int) -> dict[str, Any]:
        """What the stages would draw for themselves. Where they differ, any one prevails."""
        own, drawn = [each.name for each in self._interface.scalars], {}
        for index in random.permutation(len(self._stages)):
            design, scalars = self._stages[index].design, self._stages[index].scalars
            given = design.interface.constants | {"random": random, "length": length}
            theirs = design.draw(given) if design.draw else {}
            drawn |= {scalars[k]: v for k, v in theirs.items() if scalars.get(k) in own}
        return drawn

    def build(self, m: Module, interface: Interface, io: Mapping[str, Any]) -> None:
        streams: dict[tuple[str | None, str], Any] = {
            (None, b.name): io[b.name] for b in interface.buffers
        }
        for stage in self._stages:
            own = self._build_stage(m, stage, io)
            streams |= {(stage.name, name): each for name, each in own.items()}
        heads: dict[tuple[str | None, str], list[Any]] = {}
        for branch, pin in zip(self._branches, self.pins, strict=True):
            source, sink = streams[branch.wire.key], streams[branch.reader, branch.argument.name]
            head = port_of(beat_of(source)).create(path=(pin.name, "head"))
            m.d.comb += head.p.eq(source.p)
            heads.setdefault(branch.wire.key, []).append(head)
            m.submodules[pin.name.removesuffix("_fill")] = _buffer(
                head, sink, branch.lanes, pin, io[pin.name]
            )
        for key, group in heads.items():
            m.d.comb += streams[key].ready.eq(fork(m, streams[key].valid, group))

    def _build_stage(self, m: Module, stage: Stage, io: Mapping[str, Any]) -> dict[str, Any]:
        interface, datapath = stage.design.interface, stage.design.datapath
        inner = m.submodules[re.sub(r"\W", "_", stage.name)] = Module()
        streams, values = {}, dict[str, Any](interface.constants)
        for each in interface.buffers:
            port = port_of(Beat(shape_of(each.element), datapath.lanes[each.name]))
            streams[each.name] = (port if each.readable else port.flip()).create(path=(each.name,))
            if each.readable and datapath.always_ready:
                inner.d.comb += streams[each.name].ready.eq(1)
        for each in interface.scalars:
            given = stage.scalars[each.name]
            bits = rules.evaluate(given, io) if isinstance(given, str) else bits_of(each, given)
            # Not reset, and so settled well before a start.
            values[each.name] = Signal(shape_of(each.element), name=each.name, reset_less=True)
            inner.d.sync += values[each.name].eq(bits)
        pins = {each.name: Signal(each.width, name=each.name) for each in interface.pins}
        datapath.build(inner, streams | values | pins)
        return streams

    def reference(self, **given: Any) -> Any:
        arrays: dict[tuple[str | None, str], Any] = {
            (None, each.name): given[each.name] for each in self._interface.inputs
        }
        for stage in self._stages:
            interface = stage.design.interface
            values = interface.constants | {
                name: rules.evaluate(value, given) if isinstance(value, str) else value
                for name, value in stage.scalars.items()
            }
            for each in interface.inputs:
                array = np.ascontiguousarray(arrays[stage.inputs[each.name].key]).view(each.element)
                values[each.name] = array.reshape(
                    each.shape_for(values) if len(each.shape) != 1 else -1
                )
            assert stage.design.reference is not None
            results = stage.design.reference(values)
            results = results if len(interface.returned) > 1 else (results,)
            for each, result in zip(interface.returned, results, strict=True):
                arrays[stage.name, each.name] = np.asarray(result).astype(each.element, copy=False)
                for counter in (o for o in interface.outputs if o.name == each.length):
                    arrays[stage.name, counter.name] = np.array(np.size(result), counter.element)
        outputs = [
            arrays[self._results[e.name].key].view(e.element) for e in self._interface.returned
        ]
        return tuple(outputs) if len(outputs) > 1 else outputs[0]


def _substituted(rule: str, names: Mapping[str, Any]) -> str:
    def term(found: re.Match[str]) -> str:
        text = str(names.get(found[0], found[0]))
        return text if re.fullmatch(r"\w+", text) else f"({text})"

    return re.sub(r"\b[A-Za-z_]\w*", term, rule)


def _buffer(source: Any, sink: Any, lanes: int, pin: Pin, fill: Signal) -> Module:
    m = Module()
    if beat_of(source).lanes < lanes:
        source = through(m, "widen", Widen(beat_of(source), lanes=lanes), source)
    fifo = Fifo(beat_of(source), depth=pin.depth // lanes)
    source = through(m, "fifo", fifo, source)
    m.d.comb += fill.eq(fifo.level * lanes)
    if beat_of(sink).lanes < lanes:
        source = through(m, "narrow", Narrow(beat_of(source), lanes=beat_of(sink).lanes), source)
    link(m, source, sink)
    return m


def _fields_of(definition: Definition) -> dict[str, Any]:
    return {each.name: getattr(definition, each.name) for each in fields(Definition) if each.init}


@dataclass(eq=False, repr=False)
class Pipeline(Definition):
    """Its graph is drawn anew for each configuration, since depths may follow from constants."""

    graph: ByName | None = None

    def configure(self, /, **constants: int) -> Design:
        assert self.graph is not None
        own = _fields_of(self)
        fusion = _Fusion(self.graph, Definition(**own).configure(**constants))
        own["members"] = (*self.members, *fusion.pins)
        own["constraints"] = tuple(dict.fromkeys([*self.constraints, *fusion.constraints()]))
        own["reference"] = self.reference or ByName(fusion.reference)
        own["build"], own["draw"] = fusion.build, self.draw or fusion.draw
        return Definition(**own).configure(**constants)


def pipeline(
    *members: Argument | Constant, **options: Any
) -> Callable[[Callable[..., Any]], Definition]:
    """Declare a kernel that is other kernels, joined.

    The decorated function gets a stream for each input, and any scalars and constants that it
    names. It passes them through :func:`stage`, and returns a stream for each output. The reference
    is composed of the stages'. Options are :func:`kernel`'s.
    """

    def decorate(function: Callable[..., Any]) -> Definition:
        options.setdefault("reference", None)
        plain = declare(function, members, lambda *_: None, **options)
        return Pipeline(**_fields_of(plain), graph=ByName(function))

    return decorate
