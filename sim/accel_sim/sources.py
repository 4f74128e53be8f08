"""The Verilog of a kernel and of its harness."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from accel_hdl import verilog
from accel_hdl.design import Design
from accel_hdl.interface import Interface

from . import cache

GLUE = Path(__file__).parent / "glue"
ELABORATING = threading.RLock()
"""Amaranth makes no promise about threads."""

_rtlil: WeakKeyDictionary[Design, str] = WeakKeyDictionary()


def _kernel_rtlil(design: Design) -> str:
    with ELABORATING:
        if design not in _rtlil:
            assert design.component is not None
            _rtlil[design] = verilog.kernel_rtlil(design.component(), design.interface.module)
        return _rtlil[design]


def fingerprint(design: Design) -> str:
    """The same for two designs only if their hardware is the same.

    A user's kernel is elaborated for this, as nothing less can tell what its code depends on.
    """
    hardware = design.verilog or ("built in" if design.built_in else _kernel_rtlil(design))
    return cache.digest(cache.own_sources(), design.interface, hardware)


def _cached_text(key: str, name: str, text: Callable[[], str]) -> Path:
    def write(folder: Path) -> None:
        (folder / name).write_text(text(), encoding="utf-8")

    return cache.cached("verilog", (key, name), write) / name


def kernel_verilog(design: Design) -> Path:
    return _cached_text(
        fingerprint(design),
        "kernel.v",
        lambda: design.verilog or verilog.to_verilog(_kernel_rtlil(design)),
    )


def harness_verilog(interface: Interface) -> Path:
    def text() -> str:
        from .harness.top import harness_rtlil

        with ELABORATING:
            rtlil = harness_rtlil(interface)
        return verilog.to_verilog(rtlil)

    wiring = replace(interface, constants=dict.fromkeys(interface.constants, 0), summary="")
    return _cached_text(cache.digest(cache.own_sources(), wiring), "harness.v", text)
