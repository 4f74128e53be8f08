"""A kernel's declaration, from which its interface and its hardware are derived."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from amaranth import Module

from . import rules
from .arguments import Constant
from .blueprint import Blueprint
from .design import Design
from .interface import (
    CONTROL_ADDRESS_WIDTH,
    DEFAULT_WATCHDOG,
    ORIGIN,
    Argument,
    Constraint,
    Interface,
    Pin,
    Port,
)
from .register_map import Register
from .shell import Datapath, Shell

BUS_WIDTH = Constant("bus_width", 512, (32, 64, 128, 256, 512))
MAX_BUFFERS = 32
"""The error register has a bit for each."""
MAX_IMAGE_SIDE = 16384

Member = Argument | Constant | Pin


class ByName:
    """Calls a user's function with the values that its parameters name."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        parameters = inspect.signature(function).parameters.values()
        self._wanted = [p.name for p in parameters if p.kind != p.VAR_KEYWORD]
        self._required = [
            p.name for p in parameters if p.name in self._wanted and p.default is p.empty
        ]
        self._wants_all = len(self._wanted) != len(parameters)

    def check(self, offered: Collection[str], role: str) -> None:
        if unknown := [name for name in self._required if name not in offered]:
            raise TypeError(
                f"the {role} has a parameter {unknown[0]!r}, but can be given only "
                + ", ".join(offered)
            )

    def __call__(self, values: Mapping[str, Any]) -> Any:
        if self._wants_all:
            return self.function(**values)
        return self.function(**{name: values[name] for name in self._wanted if name in values})


@dataclass(eq=False, repr=False)
class Definition(Blueprint):
    """What :func:`kernel`, :func:`elementwise` and :func:`reduction` return."""

    name: str
    members: tuple[Member, ...]
    build: Callable[[Module, Interface, Mapping[str, Any]], None]
    reference: ByName | None
    summary: str = ""
    global_size: tuple[str, ...] = ("n",)
    lanes: int | str | Mapping[str, int | str] | None = None
    always_ready: bool = False
    watchdog: int = DEFAULT_WATCHDOG
    version: str = "1.0.0"
    pattern: Literal["map", "reduce", "custom"] = "custom"
    constraints: Sequence[Constraint | str] = ()
    global_offset: Literal["none", "elements", "origin"] = "none"
    fast: Callable[..., Any] | None = None
    call: Callable[..., Any] | None = None
    draw: Callable[..., Mapping[str, Any]] | None = None
    small: Mapping[str, int] = field(default_factory=dict)
    notes: str = ""
    free_running: bool = False
    merge: "Definition | None" = None
    built_in: bool = field(default=False, init=False)
    """Set by the catalogue, and lost in any altered copy."""
    origin: str = ""
    shell: Callable[[Interface, Datapath], Any] = field(default=Shell)

    def __post_init__(self) -> None:
        for member in self.members:
            if not isinstance(member, Member):
                raise TypeError(
                    f"{self.name!r} declares {member!r}, but takes Input, Output, InOut, Scalar, "
                    "PipeIn, PipeOut, Pin and Constant"
                )
            if member.name in ("m", "compute_units"):
                raise ValueError(f"{self.name!r} cannot declare {member.name!r}: it is reserved")
        interface = self.configure().interface
        if self.free_running and any(each.form != "pipe" for each in interface.signature):
            raise ValueError(f"{self.name!r} is free-running, so all its arguments must be pipes")
        if not (interface.outputs or interface.pins):
            raise ValueError(f"{self.name!r} has no output")
        if len(interface.buffers) > MAX_BUFFERS:
            raise ValueError(f"{self.name!r} has more than {MAX_BUFFERS} buffers")
        known = [each.name for each in interface.inputs + interface.scalars]
        if self.reference:
            self.reference.check([*known, *self.constants], f"reference of {self.name!r}")

    @property
    def source(self) -> str:
        return self.name if self.built_in else f"{self.origin}:{self.name}"

    @property
    def constants(self) -> dict[str, Constant]:
        declared = [each for each in self.members if isinstance(each, Constant)]
        return {each.name: each for each in (BUS_WIDTH, *declared)}

    @property
    def names(self) -> list[str]:
        """Everything that a datapath can ask for."""
        members = (*self.members, *self._derived())
        return list(dict.fromkeys([*(m.name for m in members), *self.global_size, "bus_width"]))

    def configure(self, /, **constants: int) -> Design:
        values = {name: each.default for name, each in self.constants.items()}
        values |= self._checked(constants)
        arguments, error_offset = self._lay_out_registers()
        buffers = [each for each in arguments if each.is_buffer]
        lanes = {each.name: self._lanes(each, buffers, values) for each in buffers}
        ports = [_port(each, lanes[each.name]) for each in buffers]
        interface = Interface(
            name=self.name,
            # The suffix keeps a kernel called `xor` or `table` clear of Verilog's keywords.
            module=re.sub(r"\W", "_", self.name) + "_kernel",
            arguments=tuple(arguments),
            ports=tuple(ports),
            constants=values,
            error_offset=None if self.free_running else error_offset,
            interrupt=not self.free_running,
            control_width=0 if self.free_running else CONTROL_ADDRESS_WIDTH,
            free_running=self.free_running,
            pins=tuple(each for each in self.members if isinstance(each, Pin)),
            watchdog=self.watchdog,
            pattern=self.pattern,
            version=self.version,
            summary=self.summary,
            constraints=tuple(Constraint(c) if isinstance(c, str) else c for c in self.constraints),
            global_offset=self.global_offset,
        )
        datapath = Datapath(lambda m, io: self.build(m, interface, io), lanes, self.always_ready)
        return Design(
            interface,
            component=partial(self.shell, interface, datapath),
            reference=self.reference,
            merge=self.merge and replace(self.merge.configure(), built_in=self.built_in),
            built_in=self.built_in,
            fast=self.fast and ByName(self.fast),
            call=self.call,
            datapath=datapath,
            draw=self.draw and ByName(self.draw),
        )

    def _derived(self) -> list[Argument]:
        limits: dict[str, tuple[int, int]] = {}
        if self.global_offset == "origin":
            limits |= dict.fromkeys(ORIGIN, (0, 2**32 - 1))
        for each in self.members:
            if isinstance(each, Argument) and each.form == "image":
                limits |= dict.fromkeys(each.shape, (1, MAX_IMAGE_SIDE))
            if isinstance(each, Argument) and each.when == each.given_flag:
                limits[each.given_flag] = (0, 1)
        return [Argument(name, "derived", "uint32", "uint", bounds=b) for name, b in limits.items()]

    def _lay_out_registers(self) -> tuple[list[Argument], int]:
        """As Vitis HLS does: from 0x10, with a spare word after each argument."""
        declared = [each for each in self.members if isinstance(each, Argument)]
        bits = 0 if self.free_running else None
        sizes = [Argument(name, "size", "uint32", "uint", bits=bits) for name in self.global_size]
        arguments, offset = [], int(Register.FIRST_ARGUMENT)
        for each in declared + self._derived() + sizes:
            bus = "m_axi" if each.form != "pipe" else "s_axis" if each.readable else "m_axis"
            port = f"{bus}_{each.name}" if each.is_buffer else None
            arguments.append(replace(each, offset=offset, port=port))
            offset += each.register_words and 4 * each.register_words + 4
        return arguments, offset

    def _lanes(self, buffer: Argument, buffers: Sequence[Argument], values: dict[str, int]) -> int:
        if not buffer.shape:
            return 1
        given = self.lanes.get(buffer.name) if isinstance(self.lanes, Mapping) else self.lanes
        if given is None:
            widest = max(each.element.itemsize for each in buffers if each.shape)
            return max(1, values["bus_width"] // (8 * widest))
        if unknown := rules.names_in(str(given)) - values.keys():
            raise ValueError(f"the lanes of {self.name!r} use {min(unknown)!r}, not a constant")
        lanes = rules.evaluate(str(given), values)
        if lanes < 1 or lanes.bit_count() != 1:
            raise ValueError(f"{self.name!r} has {lanes} lanes, but needs a power of two")
        return lanes


def _port(buffer: Argument, lanes: int) -> Port:
    stream, bits = buffer.form == "pipe", 8 * buffer.element.itemsize
    if buffer.packet and buffer.packet < lanes:
        raise ValueError(
            f"{buffer.name!r} has {lanes} lanes, more than its packets of {buffer.packet}"
        )
    width = bits * (buffer.packet or lanes) if stream else max(32, bits * lanes)
    return Port(str(buffer.port), width, buffer.readable, buffer.writable, stream=stream)


def declare(
    function: Callable[..., Any],
    members: Sequence[Member],
    build: Callable[[Module, Interface, Mapping[str, Any]], None],
    *,
    reference: Callable[..., Any] | None,
    name: str | None = None,
    **options: Any,
) -> Definition:
    """The part that all the decorators share: ``function`` gives the name and the summary."""
    name = name or function.__name__
    options.setdefault("summary", (inspect.getdoc(function) or "").partition("\n")[0])
    options["origin"] = getattr(getattr(function, "__code__", None), "co_filename", "")
    definition = Definition(name, tuple(members), build, reference and ByName(reference), **options)
    offered = definition.names
    if definition.pattern != "custom":
        outputs = [each.name for each in members if getattr(each, "kind", None) == "out"]
        # Without `n`, a part of a split call computes what the whole would.
        offered = [each for each in offered if each not in (*outputs, "n")]
    ByName(function).check(["m", *offered], f"datapath of {name!r}")
    return definition


def kernel(
    *members: Member, reference: Callable[..., Any], **options: Any
) -> Callable[[Callable[..., None]], Definition]:
    """Declare a kernel whose datapath works on Amaranth streams.

    The decorated function adds logic to the module ``m``. Its other parameters name what it needs:
    a stream of :class:`Beat` for each buffer, a signal for each scalar and global size, and an
    integer for each constant. It must consume every input and end every output.

    Args:
        members: The arguments in signature order, and any constants.
        reference: The same in numpy. It gets inputs, scalars and constants by name, and returns
            the outputs in order.
        options: ``name``, ``summary``, ``version``, ``global_size`` (the names of the sizes),
            ``lanes`` (a number, a rule over constants, or a mapping of either by buffer),
            ``free_running``, ``watchdog``, ``always_ready``, ``constraints`` (conditions that a
            launch must meet), ``global_offset``, ``fast``, ``call`` and ``draw`` (see
            :class:`Design`), ``small`` (constants for a quick simulation) and ``notes``.
    """

    def decorate(function: Callable[..., None]) -> Definition:
        call = ByName(function)
        return declare(
            function, members, lambda m, _, io: call({"m": m, **io}), reference=reference, **options
        )

    return decorate
