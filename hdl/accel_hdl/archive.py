"""Reading ZIP archives that came from elsewhere."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

MAX_ENTRIES = 20_000


class Archive:
    """Entries come only by safe names, and together expand to at most ``limit`` bytes."""

    def __init__(self, archive: zipfile.ZipFile, limit: int) -> None:
        self._archive, self._limit, self._left = archive, limit, limit
        self.names = [name for name in archive.namelist() if not name.endswith("/")]
        if len(self.names) > MAX_ENTRIES:
            raise ValueError(f"it has more than the limit of {MAX_ENTRIES:,} entries")

    def read(self, name: str, limit: int | None = None) -> bytes:
        if name.startswith(("/", "\\")) or ".." in name.replace("\\", "/").split("/"):
            raise ValueError(f"the entry name {name!r} points outside the archive")
        try:
            entry = self._archive.getinfo(name)
        except KeyError:
            raise ValueError(f"it has no entry {name!r}") from None
        if entry.file_size > min(limit or self._left, self._left):
            raise ValueError(f"{name!r} expands beyond the limit of {limit or self._limit:,} bytes")
        # zipfile bounds the memory that inflating takes, but not that of the other methods.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name!r} is neither stored nor deflated")
        self._left -= entry.file_size
        with self._archive.open(entry) as file:
            return file.read(entry.file_size + 1)


@contextlib.contextmanager
def open_archive(file: BinaryIO, limit: int) -> Iterator[Archive]:
    """Whatever is wrong with the archive comes as a ``ValueError``."""
    try:
        with zipfile.ZipFile(file) as archive:
            yield Archive(archive, limit)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"it is truncated, damaged or no archive ({error})") from None
