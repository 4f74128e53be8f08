"""A kernel that another tool wrote."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..arguments import Constant
from ..blueprint import Blueprint
from ..c_call import c_call
from ..definition import ByName
from ..design import Design
from ..interface import Argument, Constraint
from .adapter import Adapter
from .metadata import read_metadata
from .pins import recognise
from .project import VERILOG, open_project
from .rtl import Rtl
from .signature import build_interface, order_controls, window_bits
from .units import Options


class Imported(Blueprint):
    def __init__(
        self,
        path: Path,
        members: Sequence[Argument],
        options: Options,
        *,
        origin: str | None,
        name: str | None = None,
        reference: Callable[..., Any] | None = None,
        parameters: Mapping[str, int] | None = None,
        constraints: Sequence[Constraint | str] = (),
        watchdog: int | None = None,
        alignment: int | None = None,
    ) -> None:
        self._path, self._members = path, members
        self._reference = reference and ByName(reference)
        self._declared_in_python = origin is not None
        self.origin, self.version, self.small = origin or str(path), "1.0.0", {}
        with self._refusing(), open_project(path) as project:
            self._metadata = read_metadata(project)
            self._rtl = Rtl(project.verilog, project.files, _expanded(options), self._metadata.name)
            self._defaults = self._rtl.elaborate({})
        self.name = name or self._metadata.name or self._rtl.top
        if self.name.lower() == self._rtl.top.lower() and not name:
            self.name = self._rtl.top
        self.summary = f"The Verilog module {self._rtl.top}."
        self._parameters = self._checked(parameters or {})
        self._options: dict[str, Any] = {
            "summary": self.summary,
            "constraints": tuple(Constraint(c) if isinstance(c, str) else c for c in constraints),
        } | {
            name: value
            for name, value in (("watchdog", watchdog), ("alignment", alignment))
            if value
        }
        interface = self.configure().interface
        if self._reference:
            known = [each.name for each in interface.inputs + interface.scalars]
            self._reference.check([*known, *interface.constants], f"reference of {self.name!r}")

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"cannot import {self._path}: {error}") from None

    @property
    def source(self) -> str:
        return f"{self.origin}:{self.name}" if self._declared_in_python else self.origin

    @property
    def constants(self) -> dict[str, Constant]:
        """The top module's integer parameters."""
        return {name: Constant(name, value) for name, value in self._defaults.parameters.items()}

    def configure(self, /, **constants: int) -> Design:
        chosen = self._parameters | self._checked(constants)
        with self._refusing():
            rtl = self._rtl.elaborate(chosen) if chosen else self._defaults
            pinout = order_controls(recognise(rtl.pins), self._metadata)
            interface = build_interface(
                self.name, self._metadata, pinout, self._members, constants=chosen, **self._options
            )
        window = window_bits(self._metadata)
        return Design(
            interface,
            component=partial(Adapter, interface, self._rtl.top, pinout, window),
            verilog=rtl.verilog,
            data=rtl.data,
            reference=self._reference,
            call=c_call(interface),
        )


def _expanded(options: Options) -> Options:
    """A folder among the sources stands for the Verilog in it."""
    files = []
    for path in (*options.sources, *options.include):
        if not (path.is_dir() or (path.is_file() and path in options.sources)):
            raise ValueError(
                f"there is no {'source' if path in options.sources else 'include folder'} {path}"
            )
    for path in options.sources:
        inside = sorted(each for each in path.rglob("*") if each.suffix.lower() in VERILOG)
        files += inside if path.is_dir() else [path]
    return Options(tuple(files), options.include, options.defines, options.top)
