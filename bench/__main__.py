"""``python -m bench [SECTION...]`` prints a Markdown table, and fails if a target is missed."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

here = Path(__file__).parent
modules = [each.name for each in pkgutil.iter_modules([str(here)]) if each.name != "__main__"]
sections = {
    section.__name__: section
    for name in modules
    for section in getattr(importlib.import_module(f"bench.{name}"), "SECTIONS", ())
}
chosen = sys.argv[1:] or list(sections)
if unknown := set(chosen) - set(sections):
    sys.exit(f"there is no section {min(unknown)}; there are {', '.join(sections)}")

print("| Measure | accel | Peer | Result | Target |\n|---|---|---|---|---|")
missed = 0
for name in chosen:
    with tempfile.TemporaryDirectory() as folder:
        for row in sections[name](Path(folder)):
            print(row, flush=True)
            missed += not row.met
sys.exit(f"{missed} targets were missed" if missed else 0)
