"""Line and toggle coverage, from the counts that Verilator writes."""

import collections
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

PARTS = ("shell", "datapath")
KINDS = ("line", "toggle")


@dataclass
class Coverage:
    """Points that were hit, and all points, by part and kind."""

    hit: collections.Counter[tuple[str, str]] = field(default_factory=collections.Counter)
    total: collections.Counter[tuple[str, str]] = field(default_factory=collections.Counter)

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(self.hit + other.hit, self.total + other.total)

    def share(self, part: str, kind: str) -> float | None:
        total = self.total[part, kind]
        return self.hit[part, kind] / total if total else None


def read_coverage(path: Path) -> Coverage:
    """Lines count each arm of every ``if`` and ``case``; toggles, each bit of a named signal."""
    coverage, source = Coverage(), cache(lambda file: Path(file).read_text().splitlines())
    for line in path.read_text().splitlines():
        if not line.startswith("C '"):
            continue
        text, _, count = line[3:].rpartition("' ")
        point = dict(item.split("\x02") for item in text.split("\x01") if item)
        kind = "toggle" if point["page"].startswith("v_toggle") else "line"
        # Yosys numbers its temporaries, and opens each block with an `if` that is never taken.
        if "$" in point["o"] or "yosys_wake" in source(point["f"])[int(point["l"]) - 1]:
            continue
        key = ("datapath" if ".datapath" in point["h"] else "shell", kind)
        coverage.total[key] += 1
        coverage.hit[key] += int(count) > 0
    return coverage
