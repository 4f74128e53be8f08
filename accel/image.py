"""Program images: a ZIP archive of Verilog and a JSON manifest. docs/programs.md has the format.

Nothing is extracted. Entries are read into memory, and the cache names files by their content.
"""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from accel_hdl.archive import Archive, open_archive
from accel_hdl.c_call import c_call
from accel_hdl.design import Design
from accel_hdl.interface import Interface
from accel_sim import sources

FORMAT = "accel-program"
VERSION = 1
MANIFEST = "manifest.json"
CHECKSUM = "manifest.sha256"
MAX_BYTES = 256 << 20
"""Of the archive, and of its entries together."""
MAX_MANIFEST_BYTES = 4 << 20
MAX_KERNELS = 1024


@dataclass(frozen=True)
class _File:
    entry: str
    sha256: str


@dataclass(frozen=True)
class _Hardware:
    interface: Interface
    verilog: _File
    data: dict[str, _File]


@dataclass(frozen=True)
class _Kernel(_Hardware):
    merge: _Hardware | None = None


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class _Manifest(_Header):
    kernels: tuple[_Kernel, ...]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def encode(designs: Sequence[Design]) -> bytes:
    """The same designs always give the same bytes."""
    entries: dict[str, bytes] = {}

    def store(name: str, content: bytes) -> _File:
        entries[name] = content
        return _File(name, _sha256(content))

    def add(design: Design, stem: str) -> tuple[Interface, _File, dict[str, _File]]:
        verilog = store(f"{stem}.v", sources.kernel_verilog(design).read_bytes())
        data = {name: store(f"{stem}/{name}", text.encode()) for name, text in design.data.items()}
        return design.interface, verilog, data

    kernels = [
        _Kernel(
            *add(each, f"kernels/{each.interface.name}"),
            merge=each.merge and _Hardware(*add(each.merge, f"merges/{each.interface.name}")),
        )
        for each in designs
    ]
    manifest = msgspec.json.format(msgspec.json.encode(_Manifest(FORMAT, VERSION, tuple(kernels))))
    entries = {MANIFEST: manifest, CHECKSUM: _sha256(manifest).encode(), **entries}
    if len(kernels) > MAX_KERNELS or sum(map(len, entries.values())) > MAX_BYTES:
        raise ValueError(f"an image holds at most {MAX_KERNELS} kernels and {MAX_BYTES:,} bytes")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def decode(content: bytes, origin: str) -> list[Design]:
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        with open_archive(io.BytesIO(content), MAX_BYTES) as archive:
            return _designs(archive)
    except msgspec.DecodeError as error:
        reason = f"its manifest is malformed ({error})"
    except ValueError as error:
        reason = str(error)
    raise ValueError(f"cannot load the program image {origin}: {reason}")


def _text(archive: Archive, file: _File) -> str:
    content = archive.read(file.entry)
    if _sha256(content) != file.sha256:
        raise ValueError(f"{file.entry!r} was altered: its checksum does not match")
    return content.decode()


def _design(archive: Archive, hardware: _Hardware, merge: Design | None = None) -> Design:
    if bad := [name for name in hardware.data if "/" in name or name in ("", ".", "..")]:
        raise ValueError(f"the data file {bad[0]!r} points outside its folder")
    return Design(
        hardware.interface,
        verilog=_text(archive, hardware.verilog),
        data={name: _text(archive, file) for name, file in hardware.data.items()},
        merge=merge,
        call=c_call(hardware.interface),
    )


def _designs(archive: Archive) -> list[Design]:
    text = archive.read(MANIFEST, MAX_MANIFEST_BYTES)
    header = msgspec.json.decode(text, type=_Header)
    if header.format != FORMAT or header.version < 1:
        raise ValueError(f"its format is {header.format!r} {header.version}, not {FORMAT!r}")
    if header.version > VERSION:
        raise ValueError(
            f"it has format version {header.version}, newer than the {VERSION} that this "
            "release reads; upgrade accel"
        )
    if archive.read(CHECKSUM, 1024).strip() != _sha256(text).encode():
        raise ValueError(f"{MANIFEST!r} was altered: its checksum does not match")
    kernels = msgspec.json.decode(text, type=_Manifest).kernels
    if not 0 < len(kernels) <= MAX_KERNELS:
        raise ValueError(f"it has {len(kernels)} kernels, but must have 1 to {MAX_KERNELS}")
    for each in kernels:
        if (each.interface.pattern == "reduce") != (each.merge is not None):
            raise ValueError(f"{each.interface.name!r} must have a merge exactly if it reduces")
    return [_design(archive, each, each.merge and _design(archive, each.merge)) for each in kernels]
