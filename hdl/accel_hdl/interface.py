"""What a kernel looks like from outside, as plain data that serialises to JSON.

The runtime and the harness see only this, whether the kernel came from Python or from an image.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from . import rules

MAX_ELEMENTS = 2**32 - 1
"""Element counts are 32-bit registers."""
PORT_WIDTHS = (32, 64, 128, 256, 512, 1024)
CONTROL_ADDRESS_WIDTH = 12
MAX_CONTROL_WIDTH = 22
DEFAULT_WATCHDOG = 100_000
ORIGIN = ("origin_x", "origin_y")
"""The derived scalars that hold the global offset of a kernel on images."""

OPENCL_TYPES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
    "float16": "half",
    "float32": "float",
    "float64": "double",
}


def check_identifier(name: str, what: str) -> None:
    """Names end up in Verilog and C, so they are held to what both accept."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,199}", name)):
        raise ValueError(f"{what} {name!r} must be a name of ASCII letters, digits and underscores")


@dataclass(frozen=True)
class Argument:
    """A buffer (``in``, ``out``, ``inout``), a scalar (``value``) or a global size (``size``).

    A ``derived`` scalar is one that the runtime works out: an image's width or height, a global
    offset, or whether an optional buffer was given.
    """

    name: str
    kind: Literal["in", "out", "inout", "value", "size", "derived"]
    dtype: str
    type_name: str
    """What OpenCL reports. It may differ from ``dtype``, which is what the hardware means."""
    shape: tuple[str, ...] = ()
    """A size rule for each axis of a buffer."""
    length: str | None = None
    """The output that tells how many elements of this one hold results."""
    pixels: bool = False
    """Whether four uint8 channels may stand for each 32-bit element."""
    bounds: tuple[int, int] | None = None
    """The least and the greatest value of an integer scalar, or of what verify puts in a buffer."""
    offset: int = 0
    port: str | None = None
    """A buffer with none may be reached through any."""
    when: str | None = None
    """A condition. Where it fails, the kernel leaves this buffer alone, and it may be ``None``."""
    const: bool = False
    """Whether OpenCL reports ``const`` although the kernel writes the buffer."""
    sizes: tuple[int, ...] = ()
    """The sizes that ``clSetKernelArg`` takes, if not the dtype's alone. The low bytes count."""
    form: Literal["plain", "image", "accelerator", "window", "either", "pipe"] = "plain"
    """An image is an ``Image2D``. An accelerator's register has a byte for each of its fields. A
    window is a buffer that lies in the registers. ``either`` takes a buffer or a number. A pipe
    is a buffer that travels by AXI4-Stream."""
    packet: int | None = None
    """A pipe's elements in each transfer, if declared."""
    external: bool = False
    """Whether a pipe is the device's own stream, and so no part of the signature."""
    bits: int | None = None
    """Of its register or a window's elements, where the dtype does not say. 0 is no register."""
    typed: bool = True
    """False where metadata names no type: arrays then count as bytes, and numbers as bits."""
    commanded: bool = False
    """Whether the datapath says which elements to move, or gets them all in order."""

    def __post_init__(self) -> None:
        check_identifier(self.name, "argument")
        if self.dtype not in OPENCL_TYPES:
            raise TypeError(
                f"argument {self.name!r} is {self.dtype}, but must be one of "
                + ", ".join(OPENCL_TYPES)
            )
        if self.bounds:
            least, greatest = self.bounds
            possible = np.iinfo(self.dtype) if self.element.kind in "iu" else None
            if not (possible and possible.min <= least <= greatest <= possible.max):
                raise ValueError(
                    f"bounds {self.bounds} of {self.name!r} are no range of {self.dtype}"
                )

    @cached_property
    def element(self) -> np.dtype[Any]:
        return np.dtype(self.dtype)

    @cached_property
    def is_buffer(self) -> bool:
        return self.readable or self.writable

    @cached_property
    def readable(self) -> bool:
        return self.kind in ("in", "inout")

    @cached_property
    def writable(self) -> bool:
        return self.kind in ("out", "inout")

    @cached_property
    def register_words(self) -> int:
        if self.bits is not None:
            return 0 if self.form == "window" else -(-self.bits // 32)
        return 2 if self.is_buffer or self.element.itemsize == 8 else 1

    @cached_property
    def window_bytes(self) -> int:
        return self.count_for({}) * self.element.itemsize if self.form == "window" else 0

    @property
    def extent(self) -> str:
        """The derived scalar of a buffer with no size rule: all the elements that it has."""
        return f"{self.name}_elements"

    @property
    def number(self) -> str:
        """The derived scalar that an ``either`` register gets in place of an empty buffer."""
        return f"{self.name}_number"

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The values that an integer may take."""
        return self.bounds or (int(np.iinfo(self.element).min), int(np.iinfo(self.element).max))

    @property
    def optional(self) -> bool:
        return self.when is not None

    @property
    def given_flag(self) -> str:
        """The derived scalar of a buffer that is used exactly if it is given."""
        return f"{self.name}_given"

    @property
    def accepted_sizes(self) -> tuple[int, ...]:
        """Of a scalar, in ``clSetKernelArg``."""
        return self.sizes or (self.element.itemsize,)

    @property
    def address_qualifier(self) -> str:
        return "global" if self.is_buffer else "private"

    @property
    def access_qualifier(self) -> str:
        """OpenCL gives one only to images and pipes."""
        return "read_only" if self.form == "image" else "none"

    @property
    def type_qualifiers(self) -> tuple[str, ...]:
        if not self.is_buffer or self.form in ("image", "pipe"):
            return ()
        return ("restrict",) if self.writable and not self.const else ("const", "restrict")

    def is_used(self, values: Mapping[str, Any]) -> Any:
        return self.when is None or rules.evaluate(self.when, values)

    def shape_for(self, values: Mapping[str, Any]) -> tuple[Any, ...]:
        shape = tuple([rules.evaluate(rule, values) for rule in self.shape])
        if self.when is None:
            return shape
        first, *rest = shape or (1,)
        return (first * self.is_used(values), *rest)

    def count_for(self, values: Mapping[str, Any]) -> Any:
        return math.prod(self.shape_for(values))


@dataclass(frozen=True)
class Constraint:
    """A condition on scalars, global sizes and constants that every launch must meet."""

    rule: str
    cure: str = ""
    """What the error adds, such as which constant to raise."""


@dataclass(frozen=True)
class Port:
    """An AXI4 manager, with any unused direction tied off; or a stream that it reads or writes."""

    name: str
    data_width: int
    reads: bool = True
    writes: bool = True
    address_width: int = 64
    id_width: int = 1
    stream: bool = False

    def __post_init__(self) -> None:
        check_identifier(self.name, "port")
        if self.stream:
            if self.data_width % 8 or not 0 < self.data_width <= 4096 or self.reads == self.writes:
                raise ValueError(f"stream {self.name} must go one way, with 1 to 512 whole bytes")
        elif self.data_width not in PORT_WIDTHS:
            raise ValueError(
                f"port {self.name} is {self.data_width} bits wide, but must be one of {PORT_WIDTHS}"
            )
        if not (32 <= self.address_width <= 64 and 1 <= self.id_width <= 32):
            raise ValueError(f"port {self.name} needs 32 to 64 address bits and 1 to 32 ID bits")

    @property
    def word_bytes(self) -> int:
        return self.data_width // 8


@dataclass(frozen=True)
class Pin:
    """An output of plain wires. One with a ``depth`` tells the fill of a FIFO, in elements."""

    name: str
    width: int
    label: str = ""
    writer: str = ""
    reader: str = ""
    depth: int = 0

    def __post_init__(self) -> None:
        check_identifier(self.name, "pin")
        if not 1 <= self.width <= 64:
            raise ValueError(f"pin {self.name} has {self.width} bits, but must have 1 to 64")


@dataclass(frozen=True)
class Interface:
    name: str
    module: str
    """The top Verilog module."""
    arguments: tuple[Argument, ...]
    """In signature order, then the global sizes."""
    ports: tuple[Port, ...]
    constants: dict[str, int] = field(default_factory=dict)
    error_offset: int | None = None
    """A register whose bit n says that port n got an error response during the last launch."""
    interrupt: bool = True
    """Without an interrupt line, the host polls for done."""
    watchdog: int = DEFAULT_WATCHDOG
    """How many cycles the kernel may go without moving data."""
    pattern: Literal["map", "reduce", "custom"] = "custom"
    version: str = "1.0.0"
    summary: str = ""
    constraints: tuple[Constraint, ...] = ()
    global_offset: Literal["none", "elements", "origin"] = "none"
    """``elements`` shifts every buffer index of a 1-D launch. ``origin`` sets :data:`ORIGIN`."""
    control_width: int = CONTROL_ADDRESS_WIDTH
    """0 if there is no control port."""
    free_running: bool = False
    """``ap_ctrl_none``: it never starts or ends. A call ends when it has been quiet for long."""
    pins: tuple[Pin, ...] = ()
    alignment: int = 1
    """In bytes, of every buffer's address, besides that of its elements."""
    c_style: bool = False
    """Imported: it is called like its C function, may keep state, and ``inout`` is a guess."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]{0,62}", self.name):
            raise ValueError(
                f"kernel name {self.name!r} must start with a letter and hold at most 63 ASCII "
                "letters, digits, dots, dashes and underscores"
            )
        check_identifier(self.module, "module")
        names = [argument.name for argument in self.arguments] + list(self.constants)
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"{self.name!r} declares {repeated[0]!r} twice")
        if not 0 < self.watchdog < 2**47:
            raise ValueError(f"the watchdog of {self.name!r} must be 1 to 2**47 - 1 cycles")
        if not 6 * (not self.free_running) <= self.control_width <= MAX_CONTROL_WIDTH:
            raise ValueError(f"the registers of {self.name!r} pass {2**MAX_CONTROL_WIDTH:,} bytes")
        if self.alignment not in [2**bits for bits in range(13)]:
            raise ValueError(f"the alignment of {self.name!r} must be a power of two up to 4096")
        for argument in self.arguments:
            self._check_references(argument)
        known = {each.name for each in self.scalars} | set(self.constants)
        conditions = [each.rule for each in self.constraints]
        for rule in conditions + [each.when for each in self.arguments if each.when]:
            if unknown := rules.names_in(rule) - known:
                raise ValueError(
                    f"the condition {rule!r} of {self.name!r} uses {min(unknown)!r}, which is not "
                    "a scalar, a constant or a global size"
                )

    def _check_references(self, argument: Argument) -> None:
        subject = self.describe(argument)
        if argument.form == "window" and any(map(rules.names_in, argument.shape)):
            raise ValueError(f"{subject} lies in registers, so its shape must be fixed")
        room = 2**self.control_width - max(8, argument.window_bytes)
        if argument.bits != 0 and (argument.offset % 4 or not 0 <= argument.offset <= room):
            raise ValueError(f"{subject} has no register at offset {argument.offset:#x}")
        if argument.port not in [None, *(port.name for port in self.ports)]:
            raise ValueError(f"{subject} is on the unknown port {argument.port!r}")
        integers = {each.name for each in self.scalars if each.element.kind in "iu"}
        for rule in argument.shape:
            if unknown := rules.names_in(rule) - integers - set(self.constants):
                raise ValueError(
                    f"the shape of {subject} uses {min(unknown)!r}, which is not an integer "
                    "scalar, a constant or a global size"
                )
        counters = [o.name for o in self.outputs if not o.shape and o.element.kind in "iu"]
        if argument.length is not None and argument.length not in counters:
            raise ValueError(
                f"the length of {subject} is {argument.length!r}, but must name an integer output "
                "of shape ()"
            )

    @cached_property
    def signature(self) -> tuple[Argument, ...]:
        """What a host passes: everything but the global sizes and derived scalars."""
        passed = [each for each in self.arguments if each.kind not in ("size", "derived")]
        return tuple(each for each in passed if not each.external)

    @cached_property
    def externals(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.arguments if each.external)

    @cached_property
    def buffers(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.arguments if each.is_buffer)

    @cached_property
    def inputs(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.arguments if each.readable)

    @cached_property
    def outputs(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.arguments if each.writable)

    @cached_property
    def returned(self) -> tuple[Argument, ...]:
        """The outputs that a call returns: all but those that give another's length."""
        lengths = {each.length for each in self.outputs}
        return tuple(each for each in self.outputs if each.name not in lengths)

    @cached_property
    def scalars(self) -> tuple[Argument, ...]:
        """Values, derived scalars and global sizes."""
        return tuple(each for each in self.arguments if not each.is_buffer)

    @cached_property
    def global_sizes(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.arguments if each.kind == "size")

    @cached_property
    def windows(self) -> tuple[Argument, ...]:
        return tuple(each for each in self.buffers if each.form == "window")

    def buffers_on(self, port: Port) -> tuple[Argument, ...]:
        names = (port.name,) if port.stream else (port.name, None)
        own = [each for each in self.buffers if each.port in names]
        return tuple(each for each in own if each.form != "window")

    def port_of(self, pipe: Argument) -> Port:
        return next(port for port in self.ports if port.name == pipe.port)

    def describe(self, argument: Argument) -> str:
        """How error messages name an argument."""
        return f"argument {argument.name!r} of {self.name!r}"
