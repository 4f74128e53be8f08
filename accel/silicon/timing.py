"""Placing and routing an ECP5 netlist with nextpnr, and reading its slowest path."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accel_sim import cache
from accel_sim.progress import Activity

from . import tools
from .synthesis import Netlist

CLOCK = "ap_clk"


@dataclass(frozen=True)
class Step:
    """A stretch of a path: the cells that come from one line, and the wires after them."""

    ns: float
    cell: str
    signal: str | None
    source: str | None
    """``FILE:LINE``. Yosys keeps it for registers, RAMs and arithmetic, but not for LUTs."""


@dataclass(frozen=True)
class Timing:
    fmax_mhz: float
    critical_path: tuple[Step, ...]
    log: Path


def _register_ports(module: dict[str, Any]) -> None:
    """Put a flip-flop on each port, as an interconnect would. nextpnr times no path to a port."""
    nets = [bit for net in module["netnames"].values() for bit in net["bits"]]
    fresh = itertools.count(max(bit for bit in nets if isinstance(bit, int)) + 1)
    used = {
        bit
        for cell in module["cells"].values()
        for bits in cell["connections"].values()
        for bit in bits
    }
    clock = module["ports"][CLOCK]["bits"]
    for name, port in module["ports"].items():
        for index, inner in enumerate(port["bits"]):
            if name == CLOCK or isinstance(inner, str) or inner not in used:
                continue
            outer = port["bits"][index] = module["netnames"][name]["bits"][index] = next(fresh)
            d, q = (outer, inner) if port["direction"] == "input" else (inner, outer)
            module["cells"][f"{name}[{index}]$port"] = {
                "type": "TRELLIS_FF",
                "parameters": {"GSR": "DISABLED"},
                "attributes": {"port": name},
                "port_directions": {"CLK": "input", "DI": "input", "Q": "output"},
                "connections": {"CLK": clock, "DI": [d], "Q": [q]},
            }


def place_and_route(netlist: Netlist, *, seed: int = 1) -> Timing:
    # The goal only steers the search: the result is the clock that was reached.
    options = ["--85k", "--package", "CABGA381", "--speed", "6"]
    options += ["--out-of-context", "--freq", "125", "--timing-allow-fail"]
    options += ["--placer", "static"]  # The default leaves registers too far from block RAMs.
    options += ["--seed", str(seed), "--json", "placed.json", "--report", "report.json"]
    module = json.loads((netlist.folder / "netlist.json").read_bytes())["modules"][netlist.module]
    _register_ports(module)
    text = json.dumps({"modules": {netlist.module: module}})

    def build(folder: Path) -> None:
        (folder / "placed.json").write_text(text, encoding="utf-8")
        with Activity(f"Placing and routing {netlist.module}").show():
            tools.run(tools.NEXTPNR, *options, cwd=folder, log="nextpnr.log")
        (folder / "placed.json").unlink()

    folder = cache.cached("routing", (tools.version_of(tools.NEXTPNR), options, text), build)
    report = json.loads((folder / "report.json").read_bytes())
    paths = [each["path"] for each in report["critical_paths"] if each["from"] == each["to"]]
    slowest = max(paths, key=lambda path: sum(segment["delay"] for segment in path))
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    return Timing(round(fmax, 2), tuple(_steps(slowest, module)), folder / "nextpnr.log")


def _source(item: dict[str, Any]) -> str | None:
    """The rest of a ``src`` attribute points into Yosys's own library."""
    places = item["attributes"].get("src", "").split("|")
    found = (re.fullmatch(r"(.*\.py:\d+)|(kernel\.v:\d+)\..*", place) for place in places)
    return next((match[1] or match[2] for match in found if match), None)


def _steps(path: list[dict[str, Any]], module: dict[str, Any]) -> Iterator[Step]:
    cells = module["cells"]
    declared = [
        (name, net) for name, net in module["netnames"].items() if _source(net) and "$" not in name
    ]

    def owner(segment: dict[str, Any]) -> dict[str, Any]:
        """Packing splits a cell into parts whose names add a suffix, and makes some of its own."""
        name = segment["from"]["cell"]
        unknown = {"type": "LUT4", "attributes": {}, "connections": {}}
        return cells.get(name) or cells.get(name.rpartition("$")[0], unknown)

    def signal_of(cell: dict[str, Any]) -> str | None:
        """A register's name. Of its aliases, the one that was declared where the register was."""
        (bit,) = cell["connections"].get("Q", [None])
        aliases = [(_source(net) != _source(cell), n) for n, net in declared if bit in net["bits"]]
        return cell["attributes"].get("port") or min(aliases, default=(0, None))[1]

    def identity(segment: dict[str, Any]) -> tuple[str, str | None, str | None]:
        cell = owner(segment)
        kind = "LUT4" if cell["type"] in ("PFUMX", "L6MUX21") else cell["type"]
        return kind, signal_of(cell), _source(cell)

    for key, segments in itertools.groupby(path, identity):
        yield Step(round(sum(each["delay"] for each in segments), 2), *key)
