"""``accel synth``."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from accel_sim.errors import DeviceError

from .. import files, platform
from ..memory_text import parse_memory
from .inputs import InputsArgument, read_call
from .options import DeviceOption, KernelArgument, MemoryOption, SetOption, find_kernel, print_table

_RESOURCES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs (18 kbit)",
    "dsps": "DSPs",
    "latches": "latches",
}


def synth(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    target: Annotated[str, typer.Option(help="ecp5 or xilinx.")] = "ecp5",
    settings: SetOption = None,
    route: Annotated[bool, typer.Option(help="Place and route, on ecp5.")] = True,
    seed: Annotated[int, typer.Option(min=1, max=2**31 - 1, help="The placer's.")] = 1,
    device: DeviceOption = None,
    memory: MemoryOption = "ddr",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder for the netlist and the logs.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Report a kernel's area and, on ECP5, its clock and its projected throughput.

    The projection simulates a launch on the inputs, or on generated ones if none are given.
    """
    from ..silicon import projection, synthesis, targets, timing

    definition, constants = find_kernel(kernel, settings)
    design = definition.configure(**constants)
    family, model = targets.target_named(target), parse_memory(memory)
    arguments = read_call(design, inputs) if inputs else None
    if output:
        output.mkdir(parents=True, exist_ok=True)

    netlist = synthesis.synthesize(design, family)
    kept = [netlist.folder / "netlist.v", netlist.folder / "yosys.log"]
    report: dict[str, Any] = {
        "kernel": design.interface.name,
        "constants": design.interface.constants,
        "target": family.title,
        **asdict(netlist.area),
        "cells": netlist.cells,
        "fits": netlist.fits,
        **dict.fromkeys(("fmax_mhz", "critical_path", "projection")),
    }
    try:
        if route and netlist.fits:
            routed = timing.place_and_route(netlist, seed=seed)
            kept.append(routed.log)
            report["fmax_mhz"] = routed.fmax_mhz
            report["critical_path"] = [asdict(step) for step in routed.critical_path]
        if report["fmax_mhz"] and (arguments or projection.has_size_rules(design.interface)):
            with platform.open(device, memory=model) as opened:
                projected = projection.project(opened, design, arguments, report["fmax_mhz"])
            report["projection"] = projected and {"memory": memory, **asdict(projected)}
    finally:
        # What took minutes to find is worth having, even if a later step fails.
        for path in kept if output else ():
            with files.replacing(Path(output or "", path.name)) as file:
                file.write(path.read_bytes())
        if as_json:
            print(json.dumps(report, indent=2))
        else:
            _show(report, asdict(family.capacity) if family.capacity else {})
    if netlist.fits is False:
        raise DeviceError(
            f"{design.interface.name} does not fit the {family.title}; choose smaller constants "
            "with --set"
        )


def _show(report: dict[str, Any], capacity: dict[str, int]) -> None:
    constants = "".join(f", {name}={value}" for name, value in report["constants"].items())
    print(f"{report['kernel']}{constants} on {report['target']}\n")
    for name, label in _RESOURCES.items():
        share = f" of {capacity[name]:,}" if capacity.get(name) else ""
        print(f"{label}: {report[name]:,}{share}")
    if report["fmax_mhz"]:
        print(f"clock: {report['fmax_mhz']:.1f} MHz, placed and routed\n\nCritical path:")
        rows = [
            (f"{step['ns']:.2f}", step["cell"], step["signal"] or "", step["source"] or "")
            for step in report["critical_path"]
        ]
        print_table(("ns", "Cell", "Signal", "Source"), rows)
    if projected := report["projection"]:
        sizes = " and ".join(" x ".join(map(str, shape)) for shape in projected["sizes"])
        print(
            f"\nProjection, not measured on a board: {projected['gigabytes_per_second']:.3g} GB/s"
            f"\n{sizes} elements take {projected['cycles']:,} cycles with simulated "
            f"{projected['memory']} memory, or {projected['microseconds']:,.1f} us at that clock"
        )
    elif report["fmax_mhz"]:
        print("\nNo projection. For one, name inputs as for `accel run`.")
