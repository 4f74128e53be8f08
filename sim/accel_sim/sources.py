"""The Verilog of a kernel and of its harness."""

import threading
from collections.abc import Callable, Mapping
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


def kernel_rtlil(design: Design) -> str:
    if design.component is None:
        return ""
    with ELABORATING:
        if design not in _rtlil:
            _rtlil[design] = verilog.kernel_rtlil(design.component(), design.interface.module)
        return _rtlil[design]


def adopt_rtlil(design: Design, rtlil: str) -> None:
    """Take what another process elaborated, which had the files that the datapath reads."""
    with ELABORATING:
        _rtlil[design] = rtlil


def fingerprint(design: Design) -> str:
    """The same for two designs only if their hardware is the same.

    A user's kernel is elaborated for this, as nothing less can tell what its code depends on.
    """
    hardware = design.built_in or (kernel_rtlil(design), design.verilog, design.data)
    return cache.digest(cache.own_sources(), design.interface, hardware)


def _cached_text(key: str, name: str, text: Callable[[], str], beside: Mapping[str, str]) -> Path:
    def write(folder: Path) -> None:
        for file, content in {**beside, name: text()}.items():
            (folder / file).write_text(content, encoding="utf-8")

    return cache.cached("verilog", (key, name), write) / name


def kernel_verilog(design: Design) -> Path:
    """One file. Its folder also holds the design's data files."""

    def text() -> str:
        rtlil = kernel_rtlil(design)
        return (rtlil and verilog.to_verilog(rtlil)) + (design.verilog or "")

    return _cached_text(fingerprint(design), "kernel.v", text, design.data)


def harness_verilog(interface: Interface, *, probe: bool = False) -> Path:
    def text() -> str:
        from .harness.top import harness_rtlil

        with ELABORATING:
            rtlil = harness_rtlil(interface, probe=probe)
        return verilog.to_verilog(rtlil)

    wiring = replace(interface, constants=dict.fromkeys(interface.constants, 0), summary="")
    return _cached_text(cache.digest(cache.own_sources(), wiring, probe), "harness.v", text, {})
