"""Programs: sets of kernels, with SYCL's states of none, compiled and linked."""

import contextlib
import os
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from accel_hdl import catalogue, loader
from accel_hdl.blueprint import Blueprint
from accel_hdl.design import Design
from accel_sim import sources

from . import files, image
from .context import Context
from .device import Device
from .executable import Executable
from .kernel import Kernel
from .settings import parse_defines

State = Literal["none", "compiled", "linked"]
Target = Device | Context | Sequence[Device]
OPTIMIZATIONS = ("-O0", "-O1", "-O2", "-O3")


class Program:
    """Kernels for a device, several devices of one context, or all that a context has open.

    ``compile`` takes ``-D NAME=VALUE`` for constants, and ``link`` takes ``-O0`` to ``-O3`` for
    Verilator's C++. With ``lazy=True`` a step only checks; a kernel builds at its first launch.
    """

    def __init__(
        self, target: Target, kernels: catalogue.Source | Iterable[catalogue.Source] = ()
    ) -> None:
        self.devices = _devices(target)
        self.context = self.devices[0].context
        self.state: State = "none"
        self.compile_options = self.link_options = ""
        self.build_options = ""
        """Those of the last step."""
        self.build_log = ""
        wanted = [kernels] if isinstance(kernels, str | os.PathLike | Blueprint) else kernels
        found = [each for source in wanted for each in catalogue.find_all(source)]
        self._definitions = list(dict.fromkeys(found))
        _check_distinct([each.name for each in self._definitions])
        self._constants: dict[str, int] = {}
        self._designs: dict[str, Design] = {}
        self._executables: dict[tuple[Device, str], Executable] = {}
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"<Program of {', '.join(self.kernel_names)}: {self.state}>"

    @classmethod
    def from_source(cls, target: Target, text: str) -> "Program":
        """From the text of a kernel file, which is Python and is run."""
        return cls(target, loader.load_source(text, "<kernel source>"))

    @classmethod
    def from_programs(cls, programs: Sequence["Program"], options: str = "") -> "Program":
        """Link compiled programs of the same devices into a new one."""
        if not programs or len(set(programs)) < len(programs):
            raise ValueError("linking takes one or more distinct programs")
        for each in programs:
            each._require("linking with others", "compiled")
            if set(each.devices) != set(programs[0].devices):
                raise ValueError("programs can be linked only if they have the same devices")
        designs = [design for each in programs for design in each._designs.values()]
        return cls._compiled(programs[0].devices, designs).link(options)

    @classmethod
    def load(
        cls, target: Target, source: str | os.PathLike[str] | bytes, *, lazy: bool = False
    ) -> "Program":
        """A linked program, from a file that :meth:`save` wrote or from one of :attr:`binaries`."""
        if isinstance(source, bytes):
            designs = image.decode(source, "in memory")
        else:
            if not Path(source).is_file():
                raise ValueError(f"there is no program image {source}")
            with Path(source).open("rb") as file:
                designs = image.decode(file.read(image.MAX_BYTES + 1), str(source))
        return cls._compiled(target, designs).link(lazy=lazy)

    @classmethod
    def _compiled(cls, target: Target, designs: Sequence[Design]) -> "Program":
        _check_distinct([each.interface.name for each in designs])
        program = cls(target)
        program._designs = {each.interface.name: each for each in designs}
        program.state = "compiled"
        return program

    @property
    def kernel_names(self) -> list[str]:
        return list(self._designs) or [each.name for each in self._definitions]

    def set_constant(self, name: str, value: int) -> None:
        """Specialize every kernel that has this constant. A later value replaces an earlier."""
        with self._lock:
            self._require("set_constant", "none")
            self._constants[name] = self._check_constant(name, value)

    def _check_constant(self, name: str, value: int) -> int:
        declared = [each.constants[name] for each in self._definitions if name in each.constants]
        if not declared:
            known = dict.fromkeys(name for each in self._definitions for name in each.constants)
            raise ValueError(f"the program has no constant {name!r}; it has {', '.join(known)}")
        return [each.check(value) for each in declared][-1]

    def compile(self, options: str = "", *, lazy: bool = False) -> "Program":
        """Elaborate to Verilog."""
        with self._step("compile", "none"):
            defined, rest = parse_defines(options)
            if rest:
                raise ValueError(f"compile takes -D NAME=VALUE, not {rest[0]!r}")
            if not self._definitions:
                raise ValueError("the program has no kernels")
            values = self._constants | {n: self._check_constant(n, v) for n, v in defined.items()}
            designs = {
                each.name: each.configure(
                    **{n: v for n, v in values.items() if n in each.constants}
                )
                for each in self._definitions
            }
            for name, design in designs.items():
                settings = ", ".join(f"{n}={v}" for n, v in design.interface.constants.items())
                self.build_log += f"compile {name} ({settings})\n"
                if not lazy and any(device.info.simulates for device in self.devices):
                    sources.kernel_verilog(design)
            self._designs, self.state = designs, "compiled"
            self.compile_options = self.build_options = options
        return self

    def link(self, options: str = "", *, lazy: bool = False) -> "Program":
        """Build each kernel's model for each device."""
        with self._step("link", "compiled"):
            optimization = _optimization(shlex.split(options))
            made = {
                (device, name): device._load(design, optimization)
                for device in self.devices
                for name, design in self._designs.items()
            }
            if not lazy:
                with ThreadPoolExecutor(os.cpu_count()) as pool:
                    logs = pool.map(lambda each: each.build(), made.values())
                    for (device, name), log in zip(made, logs, strict=True):
                        self.build_log += f"link {name} for {device.name}\n{log}"
            self._executables, self.state = made, "linked"
            self.link_options = self.build_options = options
        return self

    def build(self, options: str = "", *, lazy: bool = False) -> "Program":
        """:meth:`compile`, then :meth:`link`, each with its share of the options."""
        with self._step("build", "none"):
            defined, rest = parse_defines(options)
            _optimization(rest)
        self.compile(" ".join(f"-D {name}={value}" for name, value in defined.items()), lazy=lazy)
        self.link(shlex.join(rest), lazy=lazy)
        self.build_options = options
        return self

    def rebuilt(self, options: str = "", *, lazy: bool = False) -> "Program":
        """A new, linked program of these kernels. Values from :meth:`set_constant` carry over."""
        self._require("rebuilt", "compiled", "linked")
        defined, rest = parse_defines(options)
        if self._definitions and (defined or self.state == "linked"):
            program = Program(self.devices, self._definitions)
            program._constants = dict(self._constants)
            return program.build(options, lazy=lazy)
        if defined:
            raise ValueError(f"cannot set {min(defined)!r}: this program is hardware already")
        program = self._compiled(self.devices, list(self._designs.values()))
        return program.link(shlex.join(rest), lazy=lazy)

    def has_kernel(self, name: str) -> bool:
        self._require("has_kernel", "compiled", "linked")
        return name in self._designs

    def kernel(
        self, name: str, device: Device | None = None, *, compute_units: int | None = None
    ) -> Kernel:
        """A kernel on ``device``, or on the program's first."""
        self._require("kernel", "linked")
        device = device or self.devices[0]
        if name not in self._designs:
            raise ValueError(
                f"the program has no kernel {name!r}; it has {', '.join(self._designs)}"
            )
        if device not in self.devices:
            raise ValueError(f"the program was not made for {device!r}")
        return Kernel(device, self._executables[device, name], compute_units)

    @property
    def binaries(self) -> list[bytes]:
        """A program image for each device. They are all the same."""
        self._require("binaries", "compiled", "linked")
        return [image.encode(list(self._designs.values()))] * len(self.devices)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._require("save", "compiled", "linked")
        with files.replacing(Path(path)) as file:
            file.write(self.binaries[0])

    def _require(self, action: str, *states: State) -> None:
        if self.state not in states:
            raise ValueError(
                f"{action} needs a program in state {' or '.join(map(repr, states))}, but this one "
                f"is {self.state!r}"
            )

    @contextlib.contextmanager
    def _step(self, action: str, state: State) -> Iterator[None]:
        with self._lock:
            self._require(action, state)
            try:
                yield
            except Exception as error:
                self.build_log += f"{action} failed: {error}\n"
                raise


def _optimization(words: Sequence[str]) -> str:
    if unknown := [word for word in words if word not in OPTIMIZATIONS]:
        raise ValueError(f"link takes {', '.join(OPTIMIZATIONS)}, not {unknown[0]!r}")
    return words[-1] if words else "-O2"


def _check_distinct(names: Sequence[str]) -> None:
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"a program cannot hold two kernels called {repeated[0]!r}")


def _devices(target: Target) -> list[Device]:
    given = target.devices if isinstance(target, Context) else target
    devices = list(dict.fromkeys(given)) if isinstance(given, list | tuple) else [given]
    checked = [each for each in devices if isinstance(each, Device)]
    if len(checked) < len(devices):
        raise TypeError(f"a program needs a device, a list of devices or a context, not {target!r}")
    if len({each.context for each in checked}) != 1:
        raise ValueError("a program needs one or more open devices, all of one context")
    return checked
