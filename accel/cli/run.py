"""``accel run``."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from .. import platform
from ..memory_text import parse_memory
from . import arrays
from .inputs import InputsArgument, read_call
from .options import DeviceOption, KernelArgument, MemoryOption, SetOption, find_kernel


def run(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .npy file or an image, once for each output."),
    ] = None,
    device: DeviceOption = None,
    settings: SetOption = None,
    memory: MemoryOption = "ideal",
    waves: Annotated[Path | None, typer.Option(help="Record a .fst or .vcd waveform.")] = None,
) -> None:
    """Run a kernel on files, and check the result against its reference."""
    definition, constants = find_kernel(kernel, settings)
    design = definition.configure(**constants)
    interface, check = design.interface, design.reference is not None
    positional, arguments = read_call(design, inputs or [])
    names = [each.name for each in interface.returned]
    if output and len(output) != len(names):
        raise ValueError(f"{interface.name} gives {', '.join(names)}; pass -o once for each")
    for path in output or ():
        arrays.check_writable(path)

    with platform.open(device, check=check, memory=parse_memory(memory), waves=waves) as opened:
        result, event = opened.kernel(definition, **constants).measure(*positional, **arguments)
    left = iter(result if isinstance(result, tuple) else [result])
    # An imported kernel returns only the outputs that it did not update in place.
    results = [arguments[n] if interface.c_style and n in arguments else next(left) for n in names]
    for name, value in zip(names, results, strict=True):
        kind = f"{value.dtype}{list(value.shape)} " if value.shape else ""
        shown = np.array2string(np.ravel(value), threshold=16) if value.shape else value
        print(f"{name}: {kind}{shown}")
    for name, changes in event.pins.items():
        print(f"{name}: {len(changes)} changes; (cycle, value) {changes[:8]}")
    for label, (peak, depth) in event.fifo_peaks.items():
        print(f"FIFO to {label}: held at most {peak:,} of {depth:,} elements")
    print(f"device: {opened.name}")
    if event.cycles is None:
        print(f"time: {event.host_seconds * 1e3:.3g} ms (the reference itself; no hardware ran)")
    else:
        moved = event.bytes_read + event.bytes_written
        print(f"cycles: {event.cycles:,} ({moved / max(1, event.cycles):.1f} bytes a cycle)")
        rate = event.cycles / event.simulator_seconds
        print(f"speed: {rate:,.0f} cycles/s ({event.simulator_seconds * 1e3:,.1f} ms)")
        print(f"reference: {'agrees' if check else 'none to compare with'}")
    for path, value in zip(output or (), results, strict=False):
        arrays.write_array(path, np.asarray(value))
        print(f"wrote {path}")
