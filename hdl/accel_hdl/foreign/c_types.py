"""The numpy dtypes of the C types that metadata names."""

import re

from ..interface import OPENCL_TYPES

_PLAIN = {name: dtype for dtype, name in OPENCL_TYPES.items()} | {
    "long long": "int64",
    "bool": "uint8",
    "size_t": "uint64",
    **{f"{dtype}_t": dtype for dtype in OPENCL_TYPES if "int" in dtype},
}


def is_const(c_type: str | None) -> bool:
    return "const" in re.findall(r"\w+", (c_type or "").partition("*")[0])


def container(bits: int, *, signed: bool = False) -> str:
    """The narrowest integer that holds so many bits."""
    return f"{'' if signed else 'u'}int{max(8, 1 << (bits - 1).bit_length())}"


def dtype_of(c_type: str | None) -> str | None:
    """Of a scalar, or of what a pointer points to. None for structures, vectors and fixed point."""
    text = re.sub(
        r"\b(const|volatile|restrict|__global|global|std::)|[*&]|\[\d*\]", " ", c_type or ""
    )
    if sized := re.fullmatch(r"\s*ap_(u?)int\s*<\s*(\d+)\s*>\s*", text):
        return container(int(sized[2]), signed=not sized[1]) if 0 < int(sized[2]) <= 64 else None
    words = text.split()
    core = [word for word in words if word not in ("signed", "unsigned")]
    if len(core) > 1 and core[-1] == "int":
        core.pop()
    dtype = _PLAIN.get(" ".join(core) or ("int" if words else ""))
    return f"u{dtype}" if dtype and "unsigned" in words and dtype.startswith("int") else dtype
