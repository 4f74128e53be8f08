"""From the numpy arguments of a call to a kernel's sizes and scalars, and back to its results."""

import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import rules
from .errors import ArgumentError, GlobalSizeError, ImageSizeError
from .interface import MAX_ELEMENTS, Argument, Interface

Array = NDArray[Any]


def check_scalar(interface: Interface, argument: Argument, value: Any) -> Any:
    """An ``int`` that fits its register, or a numpy float."""
    if not argument.typed:
        return raw_bits(interface, argument, value)
    if argument.element.kind == "f":
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{interface.describe(argument)} is {value!r}, but must be a number")
        with np.errstate(over="ignore"):
            rounded = argument.element.type(value)
        if np.isinf(rounded) and not math.isinf(value):
            raise ArgumentError(
                f"{interface.describe(argument)} is {value}, beyond {argument.dtype}"
            )
        return rounded
    if argument.form == "accelerator" and hasattr(value, "fields"):
        value = int.from_bytes(bytes(value.fields), "little")
    if not isinstance(value, int | np.integer):
        raise TypeError(
            f"{interface.describe(argument)} is a {type(value).__name__}, but the kernel takes an "
            f"integer ({argument.dtype})"
        )
    least, greatest = argument.limits
    if not least <= value <= greatest:
        raise _blame(interface, {argument.name})(
            f"{interface.describe(argument)} is {value}, but must be {least} to {greatest}"
        )
    return int(value)


def raw_bits(interface: Interface, argument: Argument, value: Any) -> int:
    """For a register of unknown type: an integer of either sign, or a float of its width."""
    bits = argument.bits or 64
    if isinstance(value, float | np.floating) and bits in (16, 32, 64):
        return int(np.array(value, f"f{bits // 8}").view(f"u{bits // 8}"))
    if not isinstance(value, int | np.integer):
        raise TypeError(f"{interface.describe(argument)} is {value!r}, but must be an integer")
    if not -(2 ** (bits - 1)) <= int(value) < 2**bits:
        raise ArgumentError(f"{interface.describe(argument)} is {value}, beyond its {bits} bits")
    return int(value) % 2**bits


def _blame(interface: Interface, names: Collection[str]) -> type[ValueError]:
    """The error for a rule that these scalars break."""
    if any(each.form == "image" and set(each.shape) & set(names) for each in interface.inputs):
        return ImageSizeError
    sized = any(each.name in names for each in interface.global_sizes)
    return GlobalSizeError if sized else ArgumentError


def _check_constraints(interface: Interface, values: Mapping[str, Any]) -> None:
    for each in interface.constraints:
        if not rules.evaluate(each.rule, values):
            names = sorted(rules.names_in(each.rule), key=each.rule.index)
            given = " and ".join(f"{name} is {values[name]}" for name in names)
            cure = f"; {each.cure}" if each.cure else ""
            raise _blame(interface, names)(
                f"{interface.name!r} needs {each.rule}, but {given}{cure}"
            )


def bits_of(scalar: Argument, value: Any) -> int:
    return int.from_bytes(scalar.element.type(value).tobytes(), "little")


def scalar_bits(interface: Interface, values: Mapping[str, Any]) -> dict[str, int]:
    """What each scalar's register holds."""
    return {each.name: bits_of(each, values[each.name]) for each in interface.scalars}


def declared_shapes(interface: Interface, values: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """Each buffer's shape by its size rules, refusing those that no hardware could take."""
    _check_constraints(interface, values)
    shapes = {}
    for each in interface.buffers:
        shape = shapes[each.name] = each.shape_for(values)
        if min(shape, default=0) < 0 or math.prod(shape) > MAX_ELEMENTS:
            raise _blame(interface, {name for rule in each.shape for name in rules.names_in(rule)})(
                f"{interface.describe(each)} would have shape {shape}, but a buffer holds 0 to "
                f"{MAX_ELEMENTS} elements"
            )
    return shapes


def as_array(given: Any, subject: str) -> Array:
    if isinstance(given, np.ma.MaskedArray):
        raise TypeError(f"{subject} is a masked array, and hardware has no mask; use filled()")
    return np.asarray(given)


@dataclass(frozen=True, slots=True)
class Call:
    """Checked arguments."""

    interface: Interface
    arrays: dict[str, Array]
    """The inputs as given, in any layout and byte order."""
    targets: dict[str, Array]
    """The caller's arrays for any outputs that are filled in place."""
    values: dict[str, Any]
    """Scalars, global sizes and constants."""
    shapes: dict[str, tuple[int, ...]]
    """Each buffer's, as declared."""
    result_shapes: dict[str, tuple[int, ...]]

    def nbytes(self, buffer: Argument) -> int:
        return math.prod(self.shapes[buffer.name]) * buffer.element.itemsize

    def inputs(self, *, strided: bool = False) -> dict[str, Array]:
        """As the kernel sees them. They are read-only, and copies only if they must be.

        With ``strided``, one that is right but for its strides stays as it is.
        """
        return {each.name: self._packed(each, strided) for each in self.interface.inputs}

    def _packed(self, buffer: Argument, strided: bool) -> Array:
        array, shape = self.arrays[buffer.name], self.shapes[buffer.name]
        if not (strided and array.dtype == buffer.element and array.shape == shape):
            array = np.ascontiguousarray(array, array.dtype.newbyteorder("=")).reshape(-1)
        packed = array.view(buffer.element).reshape(shape)
        packed.flags.writeable = False
        return packed

    def results(self, outputs: Mapping[str, Array], *, copy: bool) -> Any:
        """What the call returns, from flat ``outputs``. ``copy`` if those are only borrowed."""
        results = []
        for each in self.interface.returned:
            flat, target = outputs[each.name], self.targets.get(each.name)
            if each.length:
                flat = flat[: int(outputs[each.length][0])]
                if target is not None:
                    target = target[: flat.size]
            shaped = flat if each.length else flat.reshape(self.result_shapes[each.name])
            if target is not None:
                np.copyto(target, shaped.reshape(target.shape))
                results.append(target)
            elif not each.shape:
                results.append(shaped[()])
            else:
                results.append(shaped.copy() if copy else shaped)
        return results[0] if len(results) == 1 else tuple(results)


class Binder:
    """Binds calls of one kernel.

    A call takes the inputs, then the scalars and global sizes that their shapes do not tell, in
    signature order or by name. Outputs to be filled in place are given by name only.
    """

    def __init__(self, interface: Interface) -> None:
        self._interface = interface
        inferred = {rule for each in interface.inputs for rule in each.shape}
        self.parameters = [
            each
            for each in interface.signature + interface.externals + interface.global_sizes
            if each.kind != "out" and each.name not in inferred
        ]
        self.required = [each for each in self.parameters if not each.optional]
        self._optional = [each for each in interface.buffers if each.optional]
        self._derived = [each for each in interface.scalars if each.kind == "derived"]
        self._names = {each.name for each in interface.arguments}
        self._scalars = {each.name for each in interface.scalars}

    def __call__(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Call:
        interface = self._interface
        given = self._by_name(positional, named)
        arrays, seen = {}, {}
        values: dict[str, Any] = dict(interface.constants)
        inputs = self._inputs_in_use(given) if self._optional else interface.inputs
        for each in inputs:
            array = arrays[each.name] = self._array(each, given[each.name])
            seen[each.name] = shape = self._element_shape(each, array)
            for rule, size in zip(each.shape, _as_declared(each, shape), strict=False):
                if rule in self._scalars:
                    given.setdefault(rule, size)
        for each in self._derived:
            given.setdefault(each.name, 0)
        for each in inputs:
            if len(each.shape) > 1 and len(seen[each.name]) != len(each.shape):
                raise self._shape_error(each, seen[each.name], f"({', '.join(each.shape)})")
        for each in interface.scalars:
            values[each.name] = check_scalar(interface, each, given[each.name])
        shapes = declared_shapes(interface, values)

        # Buffers of one flat size must also look alike: (3, 4) and (4, 3) are a mistake.
        alike: dict[tuple[str, ...], tuple[int, ...]] = {}
        for each in interface.inputs:
            if not each.is_used(values):
                arrays[each.name] = np.empty(shapes[each.name], each.element)
                continue
            if each.name not in seen:
                raise TypeError(f"{interface.describe(each)} is needed when {each.when}")
            shape = seen[each.name]
            wanted = alike.setdefault(each.shape, shape)
            if _as_declared(each, shape) != shapes[each.name]:
                raise self._shape_error(
                    each, shape, wanted if wanted != shape else shapes[each.name]
                )
            if shape != wanted:
                raise self._shape_error(each, shape, wanted)
        result_shapes, targets = {}, {}
        for each in interface.outputs:
            flat = each.length or not each.shape or not each.is_used(values)
            shape = shapes[each.name] if flat else alike.get(each.shape, shapes[each.name])
            result_shapes[each.name] = shape
            if each.name in given and (not each.optional or given[each.name] is not None):
                targets[each.name] = self._target(each, given[each.name], shape)
        return Call(interface, arrays, targets, values, shapes, result_shapes)

    def _inputs_in_use(self, given: dict[str, Any]) -> list[Argument]:
        """Optional inputs default to ``None``. Optional outputs are made unless they are that."""
        for each in self._optional:
            present = given.get(each.name, None if each.readable else True) is not None
            given.setdefault(each.given_flag, int(present))
        inputs = self._interface.inputs
        return [each for each in inputs if not each.optional or given.get(each.name) is not None]

    def _by_name(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        given = {each.name: value for each, value in zip(self.parameters, positional, strict=False)}
        problem = None
        if len(positional) > len(self.parameters):
            problem = f"got {len(positional)} positional arguments"
        for name in named:
            if name in given or name not in self._names:
                problem = f"got {name!r} twice" if name in given else f"has no argument {name!r}"
        given |= named
        for each in self.required:
            if each.name not in given:
                problem = problem or f"lacks {each.name!r}"
        if problem:
            usage = ", ".join(each.name for each in self.required)
            raise TypeError(f"{self._interface.name}({usage}) {problem}")
        return given

    def _array(self, buffer: Argument, given: Any) -> Array:
        array = as_array(given, self._interface.describe(buffer))
        if array.dtype == buffer.element:
            return array
        native = array.dtype.newbyteorder("=")
        if native == buffer.element or (buffer.pixels and native in (np.int32, np.uint8)):
            return array
        wanted = "32-bit pixels, or uint8 of shape (..., 4)" if buffer.pixels else buffer.dtype
        same_bits = native.kind in "iu" and buffer.element.kind in "iu"
        same_bits &= native.itemsize == buffer.element.itemsize
        cure = (
            f"reinterpret it with view(np.{buffer.dtype})"
            if same_bits
            else "convert it with astype"
        )
        raise TypeError(
            f"{self._interface.describe(buffer)} is {array.dtype.name}, but the kernel takes "
            f"{wanted}; {cure}"
        )

    def _element_shape(self, buffer: Argument, array: Array) -> tuple[int, ...]:
        if array.itemsize == buffer.element.itemsize:
            return array.shape
        if array.shape[-1:] != (4,):
            raise self._shape_error(buffer, array.shape, "(..., 4) for uint8 pixels, such as RGBA")
        return array.shape[:-1]

    def _target(self, buffer: Argument, given: Any, shape: tuple[int, ...]) -> Array:
        if not (isinstance(given, np.ndarray) and given.flags.writeable):
            raise TypeError(f"{self._interface.describe(buffer)} must be a writable numpy array")
        array = self._array(buffer, given)
        if array.shape != shape and (shape or array.size != 1):
            raise self._shape_error(buffer, array.shape, shape)
        return array

    def _shape_error(self, buffer: Argument, given: tuple[int, ...], wanted: object) -> ValueError:
        subject = self._interface.describe(buffer)
        return ArgumentError(f"{subject} has shape {given}, but the kernel needs {wanted}")


def _as_declared(buffer: Argument, shape: tuple[int, ...]) -> tuple[int, ...]:
    """A buffer with one size rule takes any shape of that size."""
    if len(buffer.shape) == 1:
        return (math.prod(shape),)
    return () if not buffer.shape and math.prod(shape) == 1 else shape
