"""Program images: a ZIP archive of Verilog and a JSON manifest. docs/programs.md has the format.

Nothing is extracted. Entries are read into memory, and the cache names files by their content.
"""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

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
class _Hardware:
    interface: Interface
    verilog: str
    sha256: str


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

    def add(design: Design, name: str) -> tuple[Interface, str, str]:
        entries[name] = sources.kernel_verilog(design).read_bytes()
        return design.interface, name, _sha256(entries[name])

    kernels = [
        _Kernel(
            *add(each, f"kernels/{each.interface.name}.v"),
            merge=each.merge and _Hardware(*add(each.merge, f"merges/{each.interface.name}.v")),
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
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _Reader(archive).designs()
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        reason = f"it is truncated, damaged or no archive ({error})"
    except msgspec.DecodeError as error:
        reason = f"its manifest is malformed ({error})"
    except ValueError as error:
        reason = str(error)
    raise ValueError(f"cannot load the program image {origin}: {reason}")


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._left = archive, MAX_BYTES

    def _read(self, name: str, limit: int = MAX_BYTES) -> bytes:
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
            raise ValueError(f"the entry name {name!r} points outside the archive")
        try:
            entry = self._archive.getinfo(name)
        except KeyError:
            raise ValueError(f"it has no entry {name!r}") from None
        if entry.file_size > min(limit, self._left):
            raise ValueError(f"{name!r} expands beyond the limit of {limit:,} bytes")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is neither stored nor deflated")
        self._left -= entry.file_size
        with self._archive.open(entry) as file:
            return file.read(entry.file_size + 1)

    def _design(self, hardware: _Hardware, merge: Design | None = None) -> Design:
        verilog = self._read(hardware.verilog)
        if _sha256(verilog) != hardware.sha256:
            raise ValueError(f"{hardware.verilog!r} was altered: its checksum does not match")
        return Design(hardware.interface, verilog=verilog.decode(), merge=merge)

    def designs(self) -> list[Design]:
        text = self._read(MANIFEST, MAX_MANIFEST_BYTES)
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format!r} {header.version}, not {FORMAT!r}")
        if header.version > VERSION:
            raise ValueError(
                f"it has format version {header.version}, newer than the {VERSION} that this "
                "release reads; upgrade accel"
            )
        if self._read(CHECKSUM, 1024).strip() != _sha256(text).encode():
            raise ValueError(f"{MANIFEST!r} was altered: its checksum does not match")
        kernels = msgspec.json.decode(text, type=_Manifest).kernels
        if not 0 < len(kernels) <= MAX_KERNELS:
            raise ValueError(f"it has {len(kernels)} kernels, but must have 1 to {MAX_KERNELS}")
        for each in kernels:
            if (each.interface.pattern == "reduce") != (each.merge is not None):
                raise ValueError(f"{each.interface.name!r} must have a merge exactly if it reduces")
        return [self._design(each, each.merge and self._design(each.merge)) for each in kernels]
