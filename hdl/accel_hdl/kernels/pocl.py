"""What the built-in kernels have in common."""

from ..arguments import Constant, Scalar
from ..interface import Argument

VERSION = "1.2.0"
"""What PoCL reports of each."""
BYTES = "unsigned char*"
MAX_SIDE = 2**24
"""Of a matrix or a tensor."""


def lanes(default: int, *, least: int = 2) -> Constant:
    """How many results a kernel works on at once."""
    return Constant("lanes", default, [2**n for n in range(7) if 2**n >= least])


def sizes(
    names: str, least: int = 1, most: int = MAX_SIDE, kind: str = "unsigned"
) -> list[Argument]:
    """Scalars of the OpenCL type ``unsigned`` or ``int``."""
    dtype = "int32" if kind == "int" else "uint32"
    return [Scalar(name, dtype, bounds=(least, most), type_name=kind) for name in names.split()]


def within(names: str, most: int = MAX_SIDE) -> list[str]:
    """Constraints that keep global sizes from 1 to ``most``."""
    return [f"1 <= {name} <= {most}" for name in names.split()]
