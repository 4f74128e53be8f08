"""What all plots share."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import files
from .extras import require_extra

FORMATS = (".png", ".svg", ".pdf")
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "legend.frameon": False,
    "text.parse_math": False,
}


def check_plot(path: Path) -> None:
    """Before a long run, not after it."""
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"the plot {path} must end in one of {', '.join(FORMATS)}")
    files.check_folder(path)
    require_extra("plots", "matplotlib", "a plot")


@contextlib.contextmanager
def figure(path: Path, width: float, height: float) -> Iterator[Any]:
    """A figure of a size in inches, which is saved at the end of the block."""
    check_plot(path)
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["tableau-colorblind10", _STYLE]):
        drawn = Figure((width, height), dpi=120, layout="constrained")
        yield drawn
        with files.replacing(path) as file:
            drawn.savefig(file, format=path.suffix.lower()[1:])
