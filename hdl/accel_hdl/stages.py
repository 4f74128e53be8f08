"""The graph of a fused pipeline, as its author's function draws it."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from . import rules
from .calls import check_scalar
from .definition import Definition
from .design import Design
from .interface import Argument, Interface


@dataclass(frozen=True)
class Wire:
    """A stream in a pipeline. Each use of it is a branch, with a FIFO of its own."""

    stage: str | None
    """Where it comes from: None is the pipeline's own input."""
    argument: Argument
    depth: int = 0

    def fifo(self, elements: int) -> "Wire":
        """The same stream, behind a FIFO that holds at least so many elements."""
        if not (isinstance(elements, int) and 0 < elements <= 2**24):
            raise ValueError(f"a FIFO holds 1 to {2**24} elements, not {elements!r}")
        return replace(self, depth=elements)

    @property
    def key(self) -> tuple[str | None, str]:
        return self.stage, self.argument.name


@dataclass(frozen=True)
class Stage:
    name: str
    design: Design
    inputs: Mapping[str, Wire]
    scalars: Mapping[str, Any]
    """A number, or a size rule over the pipeline's scalars."""


@dataclass
class Graph:
    interface: Interface
    """The pipeline's own."""
    stages: list[Stage] = field(default_factory=list)


drawing: ContextVar[Graph] = ContextVar("drawing")


def stage(source: Any, /, *arguments: Any, name: str | None = None, **named: Any) -> Any:
    """Add a kernel to the pipeline that is being declared. Returns its output, or a tuple of them.

    Args:
        source: A kernel's name, file or declaration. Its buffers must be plain streams.
        arguments: Its inputs and scalars, in order or by name. A scalar is a number, one of the
            pipeline's, or a size rule over those.
        named: Also its constants and global sizes. The latter default to the pipeline's of the
            same name, and ``n`` to the product of the pipeline's.
    """
    from . import catalogue

    if (graph := drawing.get(None)) is None:
        raise TypeError("stage() works only inside a function that @pipeline decorates")
    definition = catalogue.find(source)
    if not isinstance(definition, Definition) or definition.free_running:
        raise ValueError(f"{definition.name!r} is Verilog or free-running, so it cannot be a stage")
    constants = {key: named.pop(key) for key in definition.constants if key in named}
    outer = graph.interface
    design = definition.configure(**{"bus_width": outer.constants["bus_width"], **constants})
    interface = design.interface
    if unfit := [b for b in interface.buffers if b.commanded or b.optional or b.kind == "inout"]:
        raise ValueError(f"{interface.describe(unfit[0])} is no plain stream, as a stage's must be")

    wanted = [each for each in interface.arguments if each.kind != "out"]
    sizes = {each.name: each.name for each in outer.global_sizes}
    sizes.setdefault("n", " * ".join(sizes))
    given: dict[str, Any] = {
        e.name: sizes[e.name] for e in interface.global_sizes if e.name in sizes
    }
    given |= dict(zip([each.name for each in wanted], arguments, strict=False)) | named
    if len(arguments) > len(wanted) or given.keys() != {each.name for each in wanted}:
        usage = ", ".join(each.name for each in wanted)
        raise TypeError(f"stage {interface.name!r} takes {usage}, but got {', '.join(given)}")
    for each in interface.inputs:
        check_wire(given[each.name], each, interface.describe(each))
    scalars = {e.name: _check_value(outer, interface, e, given[e.name]) for e in interface.scalars}

    name = name or interface.name
    taken = sum(each.name.partition("#")[0] == name for each in graph.stages)
    name += f"#{taken + 1}" * bool(taken)
    inputs = {each.name: given[each.name] for each in interface.inputs}
    graph.stages.append(Stage(name, design, inputs, scalars))
    wires = [Wire(name, each) for each in interface.outputs]
    return wires[0] if len(wires) == 1 else tuple(wires)


def _check_value(outer: Interface, inner: Interface, scalar: Argument, given: Any) -> Any:
    """Hardware passes bits on unconverted, so a float must come from one of its own type."""
    if not isinstance(given, str):
        return check_scalar(inner, scalar, given)
    if scalar.element.kind == "f":
        fits = given in [each.name for each in outer.scalars if each.dtype == scalar.dtype]
    else:
        integers = {each.name for each in outer.scalars if each.element.kind != "f"}
        fits = rules.names_in(given) <= integers | outer.constants.keys()
    if not fits:
        raise TypeError(f"{inner.describe(scalar)} is {scalar.dtype}, which {given!r} is not")
    return given


def check_wire(given: Any, argument: Argument, subject: str) -> Wire:
    """Integers may differ in sign, as PoCL's types do from stage to stage."""
    if not isinstance(given, Wire):
        raise TypeError(f"{subject} needs a stream, but got {given!r}")
    if given.argument.dtype.lstrip("u") != argument.dtype.lstrip("u"):
        raise TypeError(
            f"{subject} is {argument.dtype}, but got a stream of {given.argument.dtype}"
        )
    return given
