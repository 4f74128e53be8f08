"""Finding kernels: built in, installed through an entry point, or in a file."""

import difflib
import os
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from . import foreign
from .blueprint import Blueprint
from .kernels import BUILT_IN
from .loader import load_file

ENTRY_POINT_GROUP = "accel.kernels"

Source = str | os.PathLike[str] | Blueprint


def _installed() -> dict[str, EntryPoint]:
    return {each.name: each for each in entry_points(group=ENTRY_POINT_GROUP)}


def names() -> list[str]:
    """Every kernel that a name alone finds."""
    return list(dict.fromkeys([*BUILT_IN, *sorted(_installed())]))


def find_all(source: Source, **options: Any) -> list[Blueprint]:
    """The kernel of a name or of foreign files, all of ``FILE.py``, or that of ``FILE.py:NAME``.

    ``options`` are :func:`imported`'s.
    """
    if options:
        if isinstance(source, Blueprint) or not foreign.is_foreign(Path(source)):
            raise ValueError(f"{min(options)} is for a kernel.xml, a .xo or a folder, not {source}")
        return [foreign.load(source, **options)]
    if isinstance(source, Blueprint):
        return [source]
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"a kernel is a name, a path or a declaration, not a {type(source).__name__}"
        )
    text = os.fspath(source)
    if text in BUILT_IN:
        return [BUILT_IN[text]]
    file, _, name = (text, "", "") if text.lower().endswith(".py") else text.rpartition(":")
    if file.lower().endswith(".py"):
        return _from_file(Path(file), name)
    if entry := _installed().get(text):
        found = entry.load()
        if not isinstance(found, Blueprint) or found.name != text:
            raise TypeError(f"entry point {entry.value} is {found!r}, not a kernel named {text!r}")
        return [found]
    if text and foreign.is_foreign(Path(text)):
        return [foreign.load(text)]
    close = difflib.get_close_matches(text, names(), n=1)
    hint = f"did you mean {close[0]!r}?" if close else "`accel kernels` lists them"
    raise ValueError(f"{text!r} is no kernel, .py file, kernel.xml, .xo or folder; {hint}")


def _from_file(path: Path, name: str) -> list[Blueprint]:
    if not path.is_file():
        raise ValueError(f"there is no kernel file {path}")
    found = load_file(path)
    chosen = [each for each in found if name in ("", each.name)]
    if not chosen:
        raise ValueError(
            f"{path} has no kernel {name!r}; it has {', '.join(d.name for d in found)}"
        )
    return chosen


def find(source: Source, **options: Any) -> Blueprint:
    found = find_all(source, **options)
    if len(found) > 1:
        choices = ", ".join(f"{source}:{each.name}" for each in found)
        raise ValueError(f"{source} holds {len(found)} kernels; choose one of {choices}")
    return found[0]
