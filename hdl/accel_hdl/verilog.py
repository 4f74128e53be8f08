"""Between a kernel as an Amaranth component and the same as a Verilog module with Vitis names."""

import re
from collections.abc import Iterator
from typing import Any

from amaranth import ClockDomain, ClockSignal, Instance, Module, Signal
from amaranth.back import rtlil, verilog  # pyright: ignore[reportAttributeAccessIssue]
from amaranth.hdl._ir import PortDirection
from amaranth.lib import wiring

from . import axi
from .interface import Interface

_CLOCKED_BLOCKS = re.compile(r"^(  always @\(posedge \w+\))\n(?:    .*\n|\1\n)+", re.MULTILINE)


def _pins(kernel: Any) -> Iterator[tuple[str, Signal, bool]]:
    """Each port signal's Verilog name, and whether the kernel drives it."""
    for (port, *rest), member, signal in kernel.signature.flatten(kernel):
        yield f"{port}_{''.join(rest)}" if rest else port, signal, member.flow == wiring.Out


def kernel_rtlil(kernel: Any, module: str, *, src: bool = False) -> str:
    m = Module()
    domain: Any = ClockDomain("sync")
    m.domains.sync = domain
    m.submodules.shell = kernel
    reset_n = Signal(name="ap_rst_n")
    m.d.comb += domain.rst.eq(~reset_n)
    ports = [
        ("ap_clk", domain.clk, PortDirection.Input),
        ("ap_rst_n", reset_n, PortDirection.Input),
    ]
    for name, signal, driven in _pins(kernel):
        ports.append((name, signal, PortDirection.Output if driven else PortDirection.Input))
    return to_rtlil(m, module, ports, src=src)


def to_rtlil(design: Any, module: str, ports: Any, *, src: bool = False) -> str:
    # Without source positions the text depends on the hardware alone, and so can key a cache.
    return rtlil.convert(design, name=module, ports=ports, emit_src=src)


def to_verilog(rtlil_text: str, *, src: bool = False) -> str:
    # The second half of `verilog.convert`, so that a design is elaborated only once.
    text = verilog._convert_rtlil_text(rtlil_text, strip_internal_attrs=not src)  # pyright: ignore[reportAttributeAccessIssue]
    text = text.partition("\n")[2]  # The banner has the path of the compiler that built Yosys.
    # Yosys wakes each `always @*` at time zero through a variable's initial value. SystemVerilog
    # makes no event of that, and outputs would start as X, so assign it instead.
    text = re.sub(r"\\\$auto\$verilog_backend\S+ ", "yosys_wake ", text)
    text = text.replace("reg yosys_wake  = 0;", "reg yosys_wake;\n  initial yosys_wake = 0;")
    return _CLOCKED_BLOCKS.sub(_as_one_block, text)


def _as_one_block(blocks: re.Match[str]) -> str:
    """Yosys writes a block for each register, and Icarus runs each block as a thread."""
    return f"{blocks[1]} begin\n" + blocks[0].replace(f"{blocks[1]}\n", "") + "  end\n"


class VerilogKernel(wiring.Component):
    """An instance of a kernel's Verilog module, with the ports of a :class:`Shell`."""

    def __init__(self, interface: Interface, reset: Signal) -> None:
        self._module, self._reset = interface.module, reset
        super().__init__(axi.kernel_signature(interface))

    def elaborate(self, platform: object) -> Instance:
        pins = [("o" if driven else "i", name, signal) for name, signal, driven in _pins(self)]
        return Instance(self._module, *pins, i_ap_clk=ClockSignal(), i_ap_rst_n=~self._reset)
