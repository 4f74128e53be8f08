"""``accel new``."""

import keyword
import shlex
from pathlib import Path
from typing import Annotated

import typer

from accel_hdl.interface import check_identifier

TEMPLATE = '''\
import numpy as np
from amaranth import signed

from accel_hdl import Input, Output, Scalar, elementwise, saturate


def reference(x, gain):
    return np.clip(x.astype(np.int64) * gain >> 8, -32768, 32767)


@elementwise(
    Input("x", np.int16), Output("y", np.int16), Scalar("gain", np.uint16), reference=reference
)
def NAME(x, gain):
    """Scale each sample by gain / 256, saturating."""
    product = yield x * gain  # each yield is a pipeline register
    return saturate(product >> 8, signed(16))
'''
_TAKEN = {"np", "numpy", "signed", "saturate", "reference", "amaranth", "accel", "accel_hdl"}


def new(name: Annotated[str, typer.Argument(help="The kernel's name, and so its file's.")]) -> None:
    """Write NAME.py, a working kernel to edit."""
    path = Path(name.removesuffix(".py") + ".py")
    check_identifier(path.stem, "the kernel name")
    if keyword.iskeyword(path.stem) or path.stem in _TAKEN or len(path.stem) > 63:
        raise ValueError(f"the name {path.stem!r} is taken or too long; choose another")
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(TEMPLATE.replace("NAME", path.stem))
    except FileExistsError:
        raise ValueError(f"{path} already exists") from None
    print(f"Wrote {path}. Next: accel verify {shlex.quote(str(path))}")
