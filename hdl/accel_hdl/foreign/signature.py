"""From metadata, ports and the user's declarations to an interface."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from amaranth.utils import ceil_log2

from ..interface import OPENCL_TYPES, Argument, Interface, Port
from .c_types import container, dtype_of, is_const
from .metadata import RETURN_VALUE, Entry, Metadata, plain_name
from .pins import Bus, Pinout, find_bus

WATCHDOG = 10_000_000
"""HLS kernels often compute for long on local arrays, with no data on the bus."""
QUIET_CYCLES = 10_000
"""After so many with no data, a free-running kernel counts as having sent all that it will."""


def order_controls(pinout: Pinout, metadata: Metadata) -> Pinout:
    """The port with the control register comes first, so that this has offset 0."""
    if starts := [pin.name for pin in pinout.others if pin.name.lower() == "ap_start"]:
        raise ValueError(
            f"{starts[0]} is a pin of its top module, not a register; add `#pragma HLS INTERFACE "
            "s_axilite port=return`"
        )
    has_registers = any(each.role != "stream" for each in metadata.entries)
    if has_registers and not pinout.controls:
        raise ValueError("its top module has no AXI4-Lite control port")
    if pinout.controls and metadata.free_running and not has_registers:
        raise ValueError("it has no kernel.xml, x*_hw.h or *_s_axi.v to give the register map")
    if not (pinout.streams or (pinout.controls and not metadata.free_running)):
        raise ValueError("it has neither a control register nor a stream, so nothing starts it")
    if not pinout.clocks:
        raise ValueError("no port of its top module is named like a clock, as ap_clk or clk is")
    main = find_bus(pinout.controls, metadata.control_bundle or "control")
    return replace(pinout, controls=tuple(sorted(pinout.controls, key=lambda e: e is not main)))


def window_bits(metadata: Metadata) -> int:
    """The address bits that each control port needs."""
    ends = [each.offset + each.depth * _stride(each.bits) + 8 for each in metadata.entries]
    return max(12, ceil_log2(max(ends, default=0)))


def _stride(bits: int) -> int:
    return max(8, 1 << (bits - 1).bit_length()) // 8


def _port(bus: Bus) -> Port:
    if valid := bus.pins.get("tvalid"):
        return Port(
            bus.prefix or "axis",
            bus.width("tdata"),
            not valid.is_output,
            valid.is_output,
            stream=True,
        )
    return Port(
        re.sub(r"\W", "_", bus.prefix) or "m_axi",
        bus.width("rdata", "wdata"),
        reads="arvalid" in bus.pins,
        writes="awvalid" in bus.pins,
        address_width=bus.width("araddr", "awaddr"),
        id_width=max(1, bus.width("arid", "awid")),
    )


def _scalar(entry: Entry) -> Argument:
    if entry.bits > 64:
        raise ValueError(f"its argument {entry.name!r} has {entry.bits} bits; the limit is 64")
    known = dtype_of(entry.c_type)
    dtype = known or container(entry.bits)
    bits, bounds = min(entry.bits, 8 * np.dtype(dtype).itemsize), None
    if "int" in dtype:
        least = -(2 ** (bits - 1)) * dtype.startswith("int")
        bounds = (least, least + 2**bits - 1)
    # kernel.xml gives narrow scalars a whole register, and hosts pass either size.
    sizes = tuple({np.dtype(dtype).itemsize, _stride(entry.bits)})
    return Argument(
        entry.name,
        "value",
        dtype,
        OPENCL_TYPES[dtype],
        bounds=bounds,
        bits=bits,
        sizes=sizes,
        typed=bool(known),
    )


def _pointer(entry: Entry, pinout: Pinout) -> Argument:
    bus = find_bus(pinout.managers, entry.port or "")
    if entry.port and not bus:
        raise ValueError(f"its argument {entry.name!r} is on {entry.port}, which the module lacks")
    # Arbitrary-precision pointers are mostly bus words, which hosts fill as they please.
    known = None if "ap_" in (entry.c_type or "") else dtype_of(entry.c_type)
    argument = Argument(
        entry.name,
        "in" if entry.read_only or is_const(entry.c_type) else "inout",
        known or "uint8",
        f"{OPENCL_TYPES[known] if known else 'void'}*",
        port=bus and _port(bus).name,
        form="either" if entry.role == "unknown" else "plain",
        bits=entry.bits,
        typed=bool(known),
    )
    return replace(argument, shape=(argument.extent,))


def _stream(entry: Entry, pinout: Pinout) -> Argument:
    """An output counts as in-out, since the kernel decides how much of an array it fills."""
    bus = find_bus(pinout.streams, entry.port or entry.name)
    if bus is None:
        raise ValueError(f"its argument {entry.name!r} is on {entry.port}, which the module lacks")
    port = _port(bus)
    kind = "in" if port.reads else "inout"
    argument = Argument(
        entry.name, kind, "uint8", "uchar", port=port.name, form="pipe", bits=0, typed=False
    )
    return replace(argument, shape=(argument.extent,))


def _with_streams(metadata: Metadata, pinout: Pinout) -> list[Entry]:
    """The header leaves streams out, since they have no register."""
    entries = list(metadata.entries)
    streams = [each for each in entries if each.role == "stream"]
    named = [find_bus(pinout.streams, each.port or each.name) for each in streams]
    unnamed = sorted(
        (bus for bus in pinout.streams if bus not in named), key=lambda bus: _port(bus).writes
    )
    entries += [Entry(_port(bus).name, "stream", port=bus.prefix) for bus in unnamed]
    return sorted(entries, key=lambda each: each.name == RETURN_VALUE)


def _in_registers(entry: Entry) -> Argument:
    wide = entry.bits > 64
    known = None if wide else dtype_of(entry.c_type)
    if known and np.dtype(known).itemsize != _stride(entry.bits):
        known = None
    dtype = known or container(8 if wide else entry.bits)
    count = entry.depth * (_stride(entry.bits) if wide else 1)
    read_only = entry.read_only or is_const(entry.c_type)
    return Argument(
        entry.name,
        "out" if entry.role == "output" else "in" if read_only else "inout",
        dtype,
        f"{OPENCL_TYPES[dtype]}*",
        shape=(str(count),) if entry.role == "window" or wide else (),
        form="window",
        bits=8 if wide else entry.bits,
        typed=bool(known),
    )


def _argument(entry: Entry, pinout: Pinout, declared: Argument | None) -> Argument:
    if entry.role != "stream" and not 0 < entry.bits <= 4096:
        raise ValueError(f"its argument {entry.name!r} has {entry.bits} bits")
    if entry.role == "unknown":
        could_point = entry.bits in (32, 64) and any(
            entry.bits >= bus.width("araddr", "awaddr") for bus in pinout.managers
        )
        if declared or not could_point:
            entry = replace(entry, role="pointer" if declared and declared.is_buffer else "scalar")
    if entry.role == "stream":
        found = _stream(entry, pinout)
    elif entry.role == "scalar":
        found = _scalar(entry)
    else:
        found = (
            _in_registers(entry) if entry.role in ("output", "window") else _pointer(entry, pinout)
        )
    if declared is None:
        return found
    if declared.is_buffer != found.is_buffer:
        what = "an array" if found.is_buffer else "a scalar"
        raise ValueError(f"its argument {entry.name!r} is {what}, but was not declared as one")
    if found.form == "window" and declared.element.itemsize != found.element.itemsize:
        raise ValueError(
            f"its argument {entry.name!r} has {entry.bits} bits, unlike {declared.dtype}"
        )
    shape = found.shape if found.form == "window" else declared.shape
    bounds = declared.bounds or (found.bounds if found.dtype == declared.dtype else None)
    return replace(
        declared,
        name=found.name,
        port=found.port,
        form=found.form,
        bits=found.bits,
        shape=shape,
        bounds=bounds,
    )


def build_interface(
    name: str, metadata: Metadata, pinout: Pinout, members: Sequence[Argument], **options: object
) -> Interface:
    entries = _with_streams(metadata, pinout)
    names = {plain_name(each.name): each.name for each in entries} | {
        e.name.lower(): e.name for e in entries
    }
    if unknown := [each.name for each in members if each.name.lower() not in names]:
        known = ", ".join(each.name for each in entries)
        raise ValueError(f"it has no argument {unknown[0]!r}; it has {known}")
    declared = {names[each.name.lower()]: each for each in members}
    window, arguments, derived = window_bits(metadata), [], []
    for entry in entries:
        argument = _argument(entry, pinout, declared.get(entry.name))
        if entry.role != "stream":
            # kernel.xml does not say which control port has a pointer's register.
            control = find_bus(pinout.controls, entry.bundle) or pinout.controls[-1]
            argument = replace(
                argument, offset=pinout.controls.index(control) << window | entry.offset
            )
        arguments.append(argument)
        if argument.shape == (argument.extent,):
            derived.append(Argument(argument.extent, "derived", "uint32", "uint", bits=0))
        if argument.form == "either":
            derived.append(Argument(argument.number, "derived", "uint64", "ulong", bits=0))
    ports = tuple(map(_port, pinout.managers))
    free_running = metadata.free_running or not pinout.controls
    options.setdefault("watchdog", QUIET_CYCLES if free_running else WATCHDOG)
    options.setdefault("alignment", max((port.word_bytes for port in ports), default=1))
    return Interface(
        name=name,
        module=re.sub(r"\W", "_", name) + "_adapter",
        arguments=(*arguments, *derived),
        ports=(*ports, *map(_port, pinout.streams)),
        free_running=free_running,
        interrupt=pinout.interrupt is not None and not free_running,
        control_width=window + ceil_log2(len(pinout.controls)) if pinout.controls else 0,
        c_style=True,
        **options,  # pyright: ignore[reportArgumentType]
    )
