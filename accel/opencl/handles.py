"""Counted objects behind handles, and how a Python function becomes an entry point."""

import collections
import ctypes
import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

from ..event import Event
from . import cl, native

QUARANTINE = 1 << 16
"""How many handles must be released after one before its address is given out again."""
_CHUNK = 4096


class Error(Exception):
    """Ends a call with an OpenCL error code."""

    def __init__(self, code: int) -> None:
        self.code = code


def require(condition: object, code: int = cl.INVALID_VALUE) -> None:
    if not condition:
        raise Error(code)


class _Addresses:
    """A handle points to a word that points to the dispatch table.

    The loader reads that word even through a released handle, so none is ever freed.
    """

    def __init__(self) -> None:
        self.table = 0
        self._chunks: list[Any] = []
        self._fresh: list[int] = []
        self.released: collections.deque[int] = collections.deque()

    def take(self) -> int:
        if len(self.released) > QUARANTINE:
            return self.released.popleft()
        if not self._fresh:
            chunk = (ctypes.c_void_p * _CHUNK)(*[self.table] * _CHUNK)
            self._chunks.append(chunk)
            first = ctypes.addressof(chunk)
            self._fresh += range(first, first + ctypes.sizeof(chunk), 8)
        return self._fresh.pop()


addresses = _Addresses()
live: dict[int, "Handle"] = {}
# Reentrant, since the garbage collector may release a PyOpenCL object at any point.
_lock = threading.RLock()


class Handle:
    """It lives while the host has a reference to it, or another object holds it."""

    invalid: ClassVar[int]
    """The error for a handle that is not of this kind."""

    def __init__(self, *parents: "Handle") -> None:
        self.references, self._holds = 1, 0
        self._parents = parents
        self._destructors: list[Callable[[], None]] = []
        with _lock:
            for each in parents:
                each._holds += 1
            self.handle = addresses.take()
            live[self.handle] = self

    @classmethod
    def find(cls, handle: int, code: int | None = None) -> Self:
        found = live.get(handle)
        if not isinstance(found, cls):
            raise Error(code or cls.invalid)
        return found

    @classmethod
    def find_all(cls, count: int, address: int, code: int | None = None) -> list[Self]:
        require(bool(count) == bool(address), code or cl.INVALID_VALUE)
        return [cls.find(each, code) for each in native.read_words(address, count)] if count else []

    def retain(self) -> None:
        self._count(references=1)

    def release(self) -> None:
        self._count(references=-1)

    def hold(self) -> None:
        self._count(holds=1)

    def drop(self) -> None:
        self._count(holds=-1)

    def add_destructor(self, callback: int, user_data: int) -> None:
        require(callback)
        function = native.function(callback, ctypes.c_void_p, ctypes.c_void_p)
        self._destructors.append(functools.partial(function, self.handle, user_data))

    def pending(self) -> Iterable[Event]:
        """The commands that must end before it is destroyed."""
        return ()

    def close(self) -> None:
        """Free what garbage collection would not."""

    def _count(self, references: int = 0, holds: int = 0) -> None:
        with _lock:
            require(self.references + references >= 0 and self.handle in live, self.invalid)
            self.references += references
            self._holds += holds
            if self.references or self._holds:
                return
            del live[self.handle]
        self._destroy_after(list(self.pending()))

    def _destroy_after(self, events: list[Event]) -> None:
        while events:
            if not (event := events.pop()).done:
                event.add_callback(lambda _: self._destroy_after(events))
                return
        self.close()
        for destructor in reversed(self._destructors):
            destructor()
        for each in self._parents:
            each.drop()
        addresses.released.append(self.handle)


Answers = Mapping[int, bytes | Callable[[], bytes]]
"""What a get-info function can tell, by the name of the query."""
ENTRIES: dict[str, Callable[..., int | Handle | None]] = {}


def entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function the entry point of its name.

    It gets the C arguments as integers, less ``errcode_ret``, and with valid handles as objects.
    """
    ENTRIES[function.__name__] = function
    return function


def counted(kind: type[Handle], name: str) -> None:
    ENTRIES[f"clRetain{name}"], ENTRIES[f"clRelease{name}"] = kind.retain, kind.release


def query(function: Callable[..., Answers]) -> Callable[..., None]:
    """An entry point that follows the get-info protocol, whose four parameters it adds."""

    @functools.wraps(function)
    def answer(*arguments: Any) -> None:
        *subject, name, size, value, size_ret = arguments
        found = function(*subject).get(name)
        if found is None:
            raise Error(cl.INVALID_VALUE)
        content = found if isinstance(found, bytes) else found()
        require(not value or size >= len(content))
        native.store(value, content)
        native.store(size_ret, native.words(len(content)))

    return entry(answer)


def store_list(found: list[Any], room: int, address: int, count_ret: int) -> None:
    """The protocol of the functions that list handles."""
    native.store(address, native.words(*[each.handle for each in found[:room]]))
    native.store(count_ret, native.uint(len(found)))
