"""Running a user's kernel file, and the modules of theirs that it imports, from today's source."""

import contextlib
import importlib.machinery
import linecache
import site
import sys
import sysconfig
import threading
import types
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from .blueprint import Blueprint
from .definition import Definition

_lock = threading.RLock()
_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
_SHARED = {"__main__", "accel", "accel_hdl", "accel_sim", "amaranth", "numpy"}
"""Loaded once even from a checkout, since their classes must be the ones that the runtime has."""


def _is_users(name: str, file: object) -> bool:
    is_source = isinstance(file, str) and file.endswith(".py") and not file.startswith(_INSTALLED)
    return is_source and name.partition(".")[0] not in _SHARED


class _SourceOnly(importlib.machinery.SourceFileLoader):
    """Ignores bytecode, which misses an edit that keeps the size and falls in the same second."""

    def get_code(self, fullname: str) -> types.CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    @classmethod
    def find_spec(cls, name: str, path: Any, target: Any = None) -> Any:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None or not _is_users(name, spec.origin):
            return None
        spec.loader = cls(name, spec.origin)
        return spec


def _source_of(module: object) -> object:
    """A folder with no __init__.py is a module too, and counts as if it had one."""
    names = getattr(module, "__dict__", {})
    folders = getattr(names.get("__path__"), "_path", None)
    return f"{folders[0]}/__init__.py" if folders else names.get("__file__")


def _take_users_modules() -> dict[str, types.ModuleType]:
    names = [name for name, each in list(sys.modules.items()) if _is_users(name, _source_of(each))]
    return {name: sys.modules.pop(name) for name in names}


class _Imports:
    """One load's own copies of the user's modules, which replace the process's while in use."""

    def __init__(self, folder: Path | None) -> None:
        self._path = [str(folder)] if folder else []
        self._modules: dict[str, types.ModuleType] = {}

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with _lock:
            outer, path, finders = _take_users_modules(), sys.path, sys.meta_path
            sys.modules.update(self._modules)
            at = finders.index(importlib.machinery.PathFinder)  # pyright: ignore[reportArgumentType]
            sys.path = self._path + path
            sys.meta_path = [*finders[:at], _SourceOnly, *finders[at:]]  # pyright: ignore[reportAttributeAccessIssue]
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.path, sys.meta_path = path, finders
                self._modules = _take_users_modules()
                sys.modules.update(outer)


def load_source(source: str | bytes, filename: str, folder: Path | None = None) -> list[Blueprint]:
    """The kernels that a text leaves in its top-level names, or in lists there."""
    module = types.ModuleType("accel_kernel_file")
    module.__file__ = filename
    if isinstance(source, str):
        source = source.removeprefix("\ufeff")
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    imports = _Imports(folder)
    with imports.in_use():
        sys.modules[module.__name__] = module
        try:
            exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
        finally:
            del sys.modules[module.__name__]
    values = [v if isinstance(v, list | tuple) else [v] for v in vars(module).values()]
    found = dict.fromkeys(each for group in values for each in group if isinstance(each, Blueprint))
    own = [each for each in found if each.origin == filename] or list(found)
    if not own:
        raise ValueError(f"{filename} defines no kernel; `accel new NAME` writes one to start from")
    # A datapath may import when it runs, which is later.
    return [
        replace(each, build=_within(imports, each.build)) if isinstance(each, Definition) else each
        for each in own
    ]


def _within(imports: _Imports, function: Any) -> Any:
    def call(*arguments: Any) -> Any:
        with imports.in_use():
            return function(*arguments)

    return call


def load_file(path: Path) -> list[Blueprint]:
    path = path.absolute()
    return load_source(path.read_bytes(), str(path), path.parent)
