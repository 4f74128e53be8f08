"""Recognising buses, clocks and resets among the ports of a module."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_AXI = re.compile(
    r"(.*?)_*((?:a[rw](?:valid|ready|addr|id|len|size|burst|lock|cache|prot|qos|region|user))"
    r"|(?:[rwbt](?:valid|ready|data|strb|keep|last|resp|id|dest|user)))"
)
_CLOCK = re.compile(r"(.*_)?a?(clk|clock)(_?\d+)?(_i)?")
_RESET = re.compile(r"(.*_)?(n?)a?(?:rst|reset)_?([nb]?)(_?\d+)?(_?i)?")
_INTERRUPT = re.compile(r"interrupt|irq")


@dataclass(frozen=True)
class Pin:
    name: str
    width: int
    is_output: bool


@dataclass(frozen=True)
class Bus:
    prefix: str
    pins: dict[str, Pin]
    """By their AXI names, in lower case."""

    def width(self, *names: str) -> int:
        return max((self.pins[name].width for name in names if name in self.pins), default=0)


@dataclass(frozen=True)
class Pinout:
    controls: tuple[Bus, ...]
    managers: tuple[Bus, ...]
    streams: tuple[Bus, ...]
    clocks: tuple[Pin, ...]
    resets: dict[Pin, bool]
    """Each with whether it is active low."""
    interrupt: Pin | None
    others: tuple[Pin, ...]


def recognise(pins: Sequence[Pin]) -> Pinout:
    groups: dict[str, dict[str, Pin]] = {}
    for pin in pins:
        if match := _AXI.fullmatch(pin.name.lower()):
            groups.setdefault(match[1], {})[match[2]] = pin
    controls, managers, streams = [], [], []
    for prefix, members in groups.items():
        if request := members.get("arvalid") or members.get("awvalid"):
            (managers if request.is_output else controls).append(Bus(prefix, members))
        elif "tvalid" in members:
            streams.append(Bus(prefix, members))
    taken = {pin for bus in (*controls, *managers, *streams) for pin in bus.pins.values()}
    single = [pin for pin in pins if pin not in taken and pin.width == 1]
    inputs = [pin for pin in single if not pin.is_output]
    clocks = [pin for pin in inputs if _CLOCK.fullmatch(pin.name.lower())]
    matches = {pin: _RESET.fullmatch(pin.name.lower()) for pin in inputs}
    resets = {pin: bool(match[2] or match[3]) for pin, match in matches.items() if match}
    interrupt = next(
        (p for p in single if p.is_output and _INTERRUPT.fullmatch(p.name.lower())), None
    )
    others = [pin for pin in pins if pin not in {*taken, *clocks, *resets, interrupt}]
    return Pinout(
        tuple(controls),
        tuple(managers),
        tuple(streams),
        tuple(clocks),
        resets,
        interrupt,
        tuple(others),
    )


def find_bus(buses: Sequence[Bus], name: str) -> Bus | None:
    """The bus that metadata means by a port's name, or by a macro that ends in its bundle."""
    name = name.lower()
    endings = {re.sub(r"^[ms]_axi_", "", bus.prefix): bus for bus in buses}
    longest = sorted(endings, key=len, reverse=True)
    exact = [bus for bus in buses if bus.prefix == name]
    alike = [endings[each] for each in longest if f"_{name}".endswith(f"_{each}")]
    return next(iter(exact + alike), buses[0] if len(buses) == 1 else None)
