"""Running a kernel's reference, and holding results to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from accel_hdl.design import Design
from accel_hdl.interface import Argument, Interface

from .errors import Fault

Arrays = Mapping[str, NDArray[Any]]


def require_reference(design: Design, purpose: str) -> None:
    if design.reference is None:
        raise ValueError(f"{design.interface.name!r} has no numpy reference, which {purpose} needs")


def expected(
    design: Design, inputs: Arrays, values: Mapping[str, Any], *, exact: bool = True
) -> dict[str, NDArray[Any]]:
    """Every output, flat and in memory of its own. One with a ``length`` holds only its results.

    ``inputs`` are read-only, in their declared shapes. ``values`` has the scalars and constants.
    Unless ``exact``, a kernel's fast reference stands in, if it has one.
    """
    interface = design.interface
    reference = design.reference if exact else design.fast or design.reference
    assert reference is not None
    results = reference({**values, **inputs})
    returned = interface.returned
    if len(returned) == 1:
        results = (results,)
    elif not isinstance(results, tuple | list) or len(results) != len(returned):
        names = ", ".join(each.name for each in returned)
        raise TypeError(f"the reference of {interface.name!r} must return a tuple of {names}")
    outputs = {}
    for argument, result in zip(returned, results, strict=True):
        used = result if argument.is_used(values) else ()
        array = outputs[argument.name] = _conform(interface, argument, used)
        count = argument.count_for(values)
        if array.size > count or (array.size < count and not argument.length):
            raise ValueError(
                f"the reference gave {array.size} elements for {interface.describe(argument)}, "
                f"which has {count}"
            )
        if argument.length:
            counter = next(each for each in interface.outputs if each.name == argument.length)
            outputs[counter.name] = _conform(interface, counter, array.size)
    return outputs


def _conform(interface: Interface, argument: Argument, result: Any) -> NDArray[Any]:
    given = np.asarray(result)
    if given.dtype == argument.element:
        # Read-only means a view of an input.
        return given.reshape(-1) if given.flags.writeable else given.flatten()
    if given.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            converted = given.astype(argument.element)
        if np.array_equal(converted, given, equal_nan=True):
            return converted.reshape(-1)
    raise TypeError(
        f"the reference gave {given.dtype} values that do not fit {interface.describe(argument)}, "
        f"which is {argument.dtype}; convert them with astype"
    )


def _bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def poison_for(wanted: NDArray[Any]) -> NDArray[np.uint8]:
    """Content for an output before a launch, in which no byte is right by luck."""
    return ~_bytes(wanted)


def first_wrong_byte(wanted: NDArray[Any], got: NDArray[Any]) -> int | None:
    wrong = _bytes(wanted) != _bytes(got)[: wanted.nbytes]
    return int(wrong.argmax()) if wrong.any() else None


def compare(interface: Interface, wanted: Arrays, got: Arrays, cycles: int | None = None) -> None:
    """Raise a :class:`Fault` at the first element whose bits differ."""
    # Lengths first: when one is wrong, that explains the rest.
    for argument in sorted(interface.outputs, key=lambda each: each.length is not None):
        right, shape = wanted[argument.name], got[argument.name].shape
        actual = got[argument.name].reshape(-1)[: right.size]
        offset = first_wrong_byte(right, actual)
        if offset is None:
            continue
        index, bits = offset // right.itemsize, f"u{right.itemsize}"
        wrong = np.count_nonzero(right.view(bits) != actual.view(bits))
        where = ", ".join(str(int(each)) for each in np.unravel_index(index, shape))
        detail = (
            f"{argument.name}{f'[{where}]' if shape else ''} is {_show(actual[index])}, but the "
            f"reference gives {_show(right[index])}; "
            f"{wrong} of {right.size} elements differ"
        )
        raise Fault(interface.name, "wrong result", detail, argument.name, offset, cycles)


def _show(value: Any) -> str:
    return f"{value} (0x{value.tobytes()[::-1].hex()})"
