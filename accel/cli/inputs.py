"""The arguments of a call, from words on the command line."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from accel_hdl.calls import Binder
from accel_hdl.design import Design
from accel_hdl.interface import Argument, Interface
from accel_hdl.natural import parameters

from ..settings import parse_integer
from . import arrays

InputsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...",
        help="In order, a .npy file or an image for each input and a number for each scalar. "
        "A kernel with a natural call takes the arguments of that, also as NAME=VALUE.",
    ),
]


def read_call(design: Design, words: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    if options := [word for word in words if word.startswith("--")]:
        raise ValueError(f"there is no option {options[0]}")
    if design.call and not design.interface.c_style:
        return _read_natural(design.interface, design.call, words)
    return [], _read_declared(design.interface, words)


def _read_declared(interface: Interface, words: Sequence[str]) -> dict[str, Any]:
    """The checked arguments of a call, by name."""
    bind = Binder(interface)
    if len(words) != len(bind.required):
        usage = " ".join(each.name.upper() for each in bind.required)
        raise ValueError(f"{interface.name} takes {usage}, but {len(words)} inputs were given")
    arguments = {
        each.name: _read(each, word) for each, word in zip(bind.required, words, strict=True)
    }
    if not interface.c_style:
        bind((), arguments)
    return arguments


def _read_natural(
    interface: Interface, natural: Callable[..., Any], words: Sequence[str]
) -> tuple[list[Any], dict[str, Any]]:
    """A word is a number, several with commas between them, or else a file."""
    names, declared = list(parameters(natural).parameters), {b.name: b for b in interface.buffers}

    def read(name: str, word: str) -> Any:
        with contextlib.suppress(ValueError):
            numbers = [_parse_number(each) for each in word.split(",")]
            return tuple(numbers) if len(numbers) > 1 else numbers[0]
        # An array that is no buffer of the kernel keeps the channels of its image.
        other = replace(interface.inputs[0], name=name, shape=("n",))
        return _read(declared.get(name, other), word)

    positional, named = [], {}
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name in names:
            named[name] = read(name, value)
        else:
            positional.append(read(names[min(len(positional), len(names) - 1)], word))
    return positional, named


def _parse_number(word: str) -> int | float:
    try:
        return parse_integer(word)
    except ValueError:
        return float(word)


def _read(argument: Argument, word: str) -> Any:
    if argument.is_buffer and (argument.form != "either" or Path(word).exists()):
        array = arrays.read_array(Path(word), argument)
        return np.array(array) if argument.writable else array
    try:
        is_float = argument.element.kind == "f" or (not argument.typed and "." in word)
        return float(word) if is_float else parse_integer(word)
    except ValueError:
        raise ValueError(
            f"argument {argument.name!r} is {word!r}, but must be a number ({argument.dtype})"
        ) from None
