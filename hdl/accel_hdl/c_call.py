"""The natural call of an imported kernel, which reads like its C function."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import rules
from .calls import Array, as_array, check_scalar, raw_bits
from .errors import ArgumentError
from .interface import Argument, Interface


def c_call(interface: Interface) -> Callable[..., Any] | None:
    """All arguments in order or by name, with arrays updated in place.

    It returns the outputs that were not passed, such as the function's return value.
    """

    def call(plain: Callable[..., Any], /, *positional: Any, **named: Any) -> Any:
        given = _by_name(interface, positional, named)
        staged = _stage(interface, given)
        results = plain(**staged)
        results = (results,) if len(interface.returned) == 1 else results
        pairs = list(zip(interface.returned, results, strict=True))
        arrays = [
            (each, given[each.name], result) for each, result in pairs if _is_array(each, given)
        ]
        # All are compared before any is changed, since one array may be two arguments.
        for argument, array, flat in [each for each in arrays if _differs(*each)]:
            _copy_back(interface, argument, array, flat)
        left = [result for each, result in pairs if each.name not in given]
        return tuple(left) if len(left) > 1 else next(iter(left), None)

    return call if interface.c_style else None


def _by_name(
    interface: Interface, positional: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    names = [each.name for each in interface.signature]
    usage = f"{interface.name}({', '.join(names)})"
    if len(positional) > len(names):
        raise TypeError(f"{usage} got {len(positional)} positional arguments")
    given = dict(zip(names, positional, strict=False))
    for name, value in named.items():
        # HLS renames `out` to `out_r`.
        own = next((each for each in (name, f"{name}_r") if each in names), None)
        if own is None or own in given:
            raise TypeError(f"{usage} {'got twice' if own else 'has no argument'} {name!r}")
        given[own] = value
    return given


def _is_array(argument: Argument, given: Mapping[str, Any]) -> bool:
    is_number = argument.form == "either" and np.isscalar(given.get(argument.name))
    return argument.is_buffer and argument.name in given and not is_number


def _stage(interface: Interface, given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of the plain call."""
    staged = {
        e.name: check_scalar(interface, e, given[e.name])
        for e in interface.scalars
        if e.name in given
    }
    values = interface.constants | staged
    for each in interface.buffers:
        if not _is_array(each, given):
            if each.name in given:
                staged[each.number] = raw_bits(interface, each, given[each.name])
                staged[each.name] = np.empty(0, each.element)
            continue
        flat = _elements(interface, each, given[each.name])
        if all(rules.names_in(rule) <= values.keys() for rule in each.shape):
            flat = _sized(interface, each, flat, each.shape_for(values))
        elif len(each.shape) > 1:
            flat = flat.reshape(np.shape(given[each.name]))
        if each.readable:
            staged[each.name] = flat.copy() if each.writable else flat
    return staged


def _flat(array: Array) -> Array:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)


def _elements(interface: Interface, argument: Argument, given: Any) -> Array:
    subject = interface.describe(argument)
    if (
        not hasattr(given, "__array_interface__") and not hasattr(given, "__array__")
    ) or np.isscalar(given):
        raise TypeError(
            f"{subject} is a {type(given).__name__}, but the kernel takes a numpy array"
        )
    array, element = as_array(given, subject), argument.element
    same_size = array.itemsize == element.itemsize
    if argument.typed:
        # As in C, the sign of an integer may differ.
        fits = same_size and (
            array.dtype.kind == element.kind or {array.dtype.kind, element.kind} == {"i", "u"}
        )
        wanted = argument.dtype
    else:
        fits = not array.dtype.hasobject and (same_size or element.itemsize == 1)
        wanted = f"elements of {8 * element.itemsize} bits"
    if not fits:
        raise TypeError(
            f"{subject} is {array.dtype.name}, but the kernel takes {wanted}; use astype"
        )
    return _flat(array).view(element)


def _sized(interface: Interface, argument: Argument, flat: Array, shape: tuple[int, ...]) -> Array:
    """As in C, an array may be longer than the kernel needs. One in registers may be shorter."""
    count = int(np.prod(shape))
    if argument.form == "window" and flat.size <= count:
        return np.pad(flat, (0, count - flat.size)).reshape(shape)
    if argument.form == "window" or not 0 <= count <= flat.size:
        subject = interface.describe(argument)
        raise ArgumentError(f"{subject} has {flat.size} elements, but this call has {count}")
    return flat[:count].reshape(shape)


def _differs(argument: Argument, given: Any, result: Any) -> bool:
    before, after = (
        _flat(np.asarray(given)).view(np.uint8),
        _flat(np.asarray(result)).view(np.uint8),
    )
    return not np.array_equal(before[: after.size], after[: before.size])


def _copy_back(interface: Interface, argument: Argument, given: Any, result: Any) -> None:
    array = np.asarray(given)
    if not array.flags.writeable:
        raise ArgumentError(f"{interface.describe(argument)} is read-only, but the kernel wrote it")
    merged, after = _flat(array).copy(), _flat(np.asarray(result)).view(np.uint8)
    merged.view(np.uint8)[: after.size] = after[: merged.nbytes]
    array[...] = merged.reshape(array.shape)
