"""Writing users' files."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def check_folder(path: Path) -> None:
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` once it is whole. Until then the old one stands."""
    path = path.resolve()
    check_folder(path)
    partial = path.with_name(f".accel-{secrets.token_hex(6)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
