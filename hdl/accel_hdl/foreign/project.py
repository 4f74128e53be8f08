"""Finding the metadata and the Verilog in what the vendor's tools wrote."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..archive import MAX_ENTRIES, open_archive

MAX_EXPANDED_BYTES = 1 << 30
ARCHIVES = (".xo", ".zip")
VERILOG = (".v", ".sv")
_HLS_FOLDERS = ("syn/verilog", "impl/ip/hdl/verilog", "impl/verilog", "hdl/verilog")
"""A solution holds the same design several times. The first of these that exists is taken."""


@dataclass(frozen=True)
class Project:
    files: tuple[Path, ...]
    """All that it has, nearest first."""
    verilog: tuple[Path, ...]
    kernel_xml: Path | None
    header: Path | None
    """``x*_hw.h``, or the register block's Verilog, which opens with the same map in comments."""
    hls_data: Path | None


def _walk(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        if len(found) > MAX_ENTRIES:
            raise ValueError(f"it holds more than {MAX_ENTRIES:,} files; name the kernel's folder")
    return sorted(filter(Path.is_file, found), key=lambda path: (len(path.parts), path))


def _one(files: list[Path], pattern: str, root: Path) -> Path | None:
    """Copies are fine, but files that differ mean several kernels."""
    found = [path for path in files if re.fullmatch(pattern, path.name, re.IGNORECASE)]
    contents = {tuple(path.read_bytes().split()): path for path in reversed(found)}
    if len(contents) > 1:
        names = " and ".join(str(path.relative_to(root)) for path in list(contents.values())[:2])
        raise ValueError(f"it holds several kernels ({names}); name the file or folder of one")
    return found[0] if found else None


def _solution_around(path: Path) -> Path | None:
    """The HLS solution whose ``impl`` folder holds ``path``."""
    return next((each.parent for each in path.parents[:4] if each.name.lower() == "impl"), None)


def _survey(root: Path, kernel_xml: Path | None = None) -> Project:
    files = _walk(root)
    verilog = [path for path in files if path.suffix.lower() in VERILOG]
    for ending in _HLS_FOLDERS:
        if own := [path for path in verilog if path.parent.as_posix().lower().endswith(ending)]:
            wrappers = [path for path in verilog if path.parent.as_posix().endswith("hdl/ip")]
            verilog = own + wrappers
            break
    kernel_xml = kernel_xml or _one(files, r"kernel\.xml", root)
    header = _one(files, r"x.*_hw\.h", root)
    if not (kernel_xml or header):
        header = _one(verilog, r".*_s_axi\.s?v", root)
    # Old releases put the content of kernel.xml into <top>_info.xml.
    for path in files:
        if not kernel_xml and path.name.endswith("_info.xml") and b"<arg " in path.read_bytes():
            kernel_xml = path
    solution = _solution_around(root / "file")
    beside = list(solution.glob("*_data.json")) if solution else []
    data = _one(files, r".*_data\.json", root) or next(iter(beside), None)
    return Project(tuple(files), tuple(verilog), kernel_xml, header, data)


@contextlib.contextmanager
def open_project(path: Path) -> Iterator[Project]:
    """An archive's files exist only inside the block."""
    if path.is_dir():
        yield _survey(path)
    elif not path.is_file():
        raise ValueError("there is no such file or folder")
    elif path.suffix.lower() not in ARCHIVES:
        yield _survey(_solution_around(path) or path.parent, path)
    else:
        with tempfile.TemporaryDirectory(prefix="accel-") as scratch:
            with path.open("rb") as file, open_archive(file, MAX_EXPANDED_BYTES) as archive:
                for name in archive.names:
                    content, target = archive.read(name), Path(scratch, name.replace("\\", "/"))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    target.write_bytes(content)
            yield _survey(Path(scratch))
