"""The jobs of a sweep, and the cache that lets it resume."""

import hashlib
import inspect
import linecache
import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from accel_hdl.design import Design
from accel_sim import cache, sources
from accel_sim.errors import DeviceError
from accel_sim.timing import MemoryModel

from .. import files, platform
from ..kernel import Kernel
from ..tracebacks import describe_exception, users_frames

Figures = dict[str, Any]
"""Fields of a point."""
Arguments = tuple[Sequence[Any], Mapping[str, Any]]


def simulate(design: Design, device: str, memory: MemoryModel, arguments: Arguments) -> Figures:
    # A call may change its arrays.
    positional, named = pickle.loads(pickle.dumps(arguments))
    with platform.open(device, check=design.reference is not None, memory=memory) as opened:
        event = Kernel(opened, opened._load(design)).measure(*positional, **named).event
    return {"cycles": event.cycles, "bytes": event.bytes_read + event.bytes_written}


def synthesize(design: Design, target: str, route: bool, _: Arguments) -> Figures:
    from ..silicon import synthesis, targets, timing

    netlist = synthesis.synthesize(design, targets.target_named(target))
    figures = {name: count for name, count in asdict(netlist.area).items() if name != "latches"}
    if netlist.fits is False:
        return figures | {"error": f"it does not fit the {netlist.target.title}"}
    if route and netlist.fits:
        figures["fmax_mhz"] = timing.place_and_route(netlist).fmax_mhz
    return figures


def attempt(job: Callable[..., Figures], *arguments: Any) -> Figures:
    """One point's failure is no reason to lose the others."""
    try:
        return job(*arguments)
    except Exception as error:  # a user's datapath or reference may raise anything
        return failure(error)


def failure(error: Exception) -> Figures:
    plain = isinstance(error, DeviceError | TypeError | ValueError) and not users_frames(error)
    return {"error": str(error) if plain else describe_exception(error)}


def digest_of_design(design: Design) -> str:
    """Of its hardware, and of the files that say what a call launches and what is right."""
    functions = [getattr(each, "function", each) for each in (design.reference, design.call)]
    paths = [each.__code__.co_filename for each in functions if inspect.isfunction(each)]
    for path in paths:
        linecache.checkcache(path)
    return cache.digest(sources.fingerprint(design), [*map(linecache.getlines, paths)])


def digest_of_arguments(arguments: Arguments) -> str:
    def content(value: Any) -> Any:
        array = np.asarray(value)
        if array.dtype.hasobject:
            return value
        return array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()

    positional, named = arguments
    return cache.digest([*map(content, positional)], {k: content(named[k]) for k in sorted(named)})


def _place(key: object) -> Path:
    return cache.root() / "sweep" / f"{cache.digest(key)}.json"


def recall(key: object) -> Figures | None:
    return msgspec.json.decode(_place(key).read_bytes()) if _place(key).exists() else None


def remember(key: object, figures: Figures) -> None:
    """Failures are tried again, since their cause may lie outside the kernel."""
    if "error" not in figures:
        _place(key).parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(_place(key)) as file:
            file.write(msgspec.json.encode(figures))
