"""The FPGA families, and what each of their cells costs."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Area:
    luts: int
    """Those that serve as carry logic or as RAM included."""
    flip_flops: int
    block_rams: int
    """Of 18 kbit."""
    dsps: int
    latches: int


@dataclass(frozen=True)
class Target:
    title: str
    command: str
    """Yosys's."""
    costs: Mapping[str, Mapping[str, int]]
    """For each field of :class:`Area`, how much of it each type of cell takes."""
    capacity: Area | None = None
    """Of the device that nextpnr places on, if there is one."""

    def area_of(self, cells: Mapping[str, int]) -> Area:
        def total(costs: Mapping[str, int]) -> int:
            return sum(cost * cells.get(cell, 0) for cell, cost in costs.items())

        return Area(**{name: total(costs) for name, costs in self.costs.items()})


TARGETS = {
    "ecp5": Target(
        "Lattice ECP5-85F, speed grade 6",
        "synth_ecp5",
        {
            "luts": {"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
            "flip_flops": {"TRELLIS_FF": 1},
            "block_rams": {"DP16KD": 1, "PDPW16KD": 1},
            "dsps": {"MULT18X18D": 1},
            "latches": {},  # The family has none, and Yosys refuses a design that needs one.
        },
        Area(luts=83_640, flip_flops=83_640, block_rams=208, dsps=156, latches=0),
    ),
    "xilinx": Target(
        "AMD 7 series",
        "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf",
        {
            "luts": {f"LUT{inputs}": 1 for inputs in range(1, 7)}
            | {"INV": 1, "SRL16E": 1, "SRLC32E": 1, "RAM32M": 4, "RAM64M": 4}
            | {"RAM32X1S": 1, "RAM64X1S": 1, "RAM128X1S": 2, "RAM256X1S": 4}
            | {"RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4},
            "flip_flops": {f"FD{kind}E{edge}": 1 for kind in "RSCP" for edge in ("", "_1")},
            "block_rams": {"RAMB18E1": 1, "RAMB36E1": 2},
            "dsps": {"DSP48E1": 1},
            "latches": {"LDCE": 1, "LDPE": 1, "LDCPE": 1},
        },
    ),
}


def target_named(name: str) -> Target:
    if name.lower() not in TARGETS:
        raise ValueError(f"the target is {name!r}, but must be {' or '.join(TARGETS)}")
    return TARGETS[name.lower()]
