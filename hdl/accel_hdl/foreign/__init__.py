"""Kernels from Vitis HLS and hand-written RTL, run unmodified."""

import inspect
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..blueprint import Blueprint
from ..interface import Argument

PathLike = str | os.PathLike[str]
OPTIONS = ("sources", "include", "defines", "top", "parameters", "watchdog", "alignment")
"""What ``device.kernel`` passes on to :func:`imported`."""


def is_foreign(path: Path) -> bool:
    return path.suffix.lower() in (".xml", ".xo", ".zip") or path.is_dir()


def imported(path: PathLike, *members: Argument, **options: Any) -> Blueprint:
    """Declare a kernel from a ``kernel.xml``, a ``.xo``, or an HLS solution or IP folder.

    Relative paths start at the file that makes this call.

    Args:
        members: ``Input``, ``Output``, ``InOut`` and ``Scalar`` for any of its arguments, by name,
            to give them a direction, a dtype and a size rule over its scalars.
        options: ``reference``, ``name``, ``constraints`` and ``watchdog``, as for :func:`kernel`;
            ``sources`` (more Verilog files or folders), ``include`` (folders), ``defines``,
            ``parameters`` and ``top``; and the ``alignment`` in bytes that its buffers need.
    """
    caller = inspect.stack(0)[1].filename
    folder = Path(caller).parent if Path(caller).is_file() else Path()
    return load(path, members, folder=folder, origin=caller, **options)


def load(
    path: PathLike,
    members: Sequence[Argument] = (),
    *,
    folder: Path = Path(),
    origin: str | None = None,
    sources: PathLike | Sequence[PathLike] = (),
    include: PathLike | Sequence[PathLike] = (),
    defines: Mapping[str, object] | None = None,
    top: str | None = None,
    **options: Any,
) -> Blueprint:
    # slang loads only for those who need it.
    from .kernel import Imported
    from .units import Options

    def paths(given: PathLike | Sequence[PathLike]) -> tuple[Path, ...]:
        every = [given] if isinstance(given, str | os.PathLike) else given
        return tuple((folder / each).absolute() for each in every)

    verilog = Options(paths(sources), paths(include), defines or {}, top)
    return Imported(paths(path)[0], members, verilog, origin=origin, **options)
