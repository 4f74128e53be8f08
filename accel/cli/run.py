"""``accel run``."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from accel_hdl.calls import Binder
from accel_hdl.interface import Argument, Interface
from accel_hdl.natural import parameters

from .. import platform
from ..settings import parse_integer
from . import arrays
from .options import DeviceOption, KernelArgument, SetOption, find_kernel

InputsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...",
        help="In order, a .npy file or an image for each input and a number for each scalar. "
        "A kernel with a natural call takes the arguments of that, also as NAME=VALUE.",
    ),
]
MemoryOption = Annotated[str, typer.Option(help="ideal, ddr or hostile.")]


def run(
    kernel: KernelArgument,
    inputs: InputsArgument = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="A .npy file or an image, once for each output."),
    ] = None,
    device: DeviceOption = None,
    settings: SetOption = None,
    memory: MemoryOption = "ideal",
    waves: Annotated[Path | None, typer.Option(help="Record a .fst or .vcd waveform.")] = None,
) -> None:
    """Run a kernel on files, and check the result against its reference."""
    definition, constants = find_kernel(kernel, settings)
    design = definition.configure(**constants)
    interface, check = design.interface, design.reference is not None
    if design.call:
        positional, arguments = _read_natural(interface, design.call, inputs or [])
    else:
        positional, arguments = [], read_arguments(interface, inputs or [])
    names = [each.name for each in interface.returned]
    if output and len(output) != len(names):
        raise ValueError(f"{interface.name} gives {', '.join(names)}; pass -o once for each")
    for path in output or ():
        arrays.check_writable(path)

    with platform.open(device, check=check, memory=memory, waves=waves) as opened:
        result, event = opened.kernel(definition, **constants).measure(*positional, **arguments)
    left = iter(result if isinstance(result, tuple) else [result])
    # An imported kernel returns only the outputs that it did not update in place.
    results = [arguments[n] if interface.c_style and n in arguments else next(left) for n in names]
    for name, value in zip(names, results, strict=True):
        kind = f"{value.dtype}{list(value.shape)} " if value.shape else ""
        shown = np.array2string(np.ravel(value), threshold=16) if value.shape else value
        print(f"{name}: {kind}{shown}")
    print(f"device: {opened.name}")
    if event.cycles is None:
        print(f"time: {event.host_seconds * 1e3:.3g} ms (the reference itself; no hardware ran)")
    else:
        moved = event.bytes_read + event.bytes_written
        print(f"cycles: {event.cycles:,} ({moved / max(1, event.cycles):.1f} bytes a cycle)")
        rate = event.cycles / event.simulator_seconds
        print(f"speed: {rate:,.0f} cycles/s ({event.simulator_seconds * 1e3:,.1f} ms)")
        print(f"reference: {'agrees' if check else 'none to compare with'}")
    for path, value in zip(output or (), results, strict=False):
        arrays.write_array(path, np.asarray(value))
        print(f"wrote {path}")


def read_arguments(interface: Interface, words: Sequence[str]) -> dict[str, Any]:
    """The checked arguments of a call, by name."""
    bind = Binder(interface)
    _refuse_options(words)
    if len(words) != len(bind.required):
        usage = " ".join(each.name.upper() for each in bind.required)
        raise ValueError(f"{interface.name} takes {usage}, but {len(words)} inputs were given")
    arguments = {
        each.name: _read(each, word) for each, word in zip(bind.required, words, strict=True)
    }
    if not interface.c_style:
        bind((), arguments)
    return arguments


def _refuse_options(words: Sequence[str]) -> None:
    if options := [word for word in words if word.startswith("--")]:
        raise ValueError(f"there is no option {options[0]}")


def _read_natural(
    interface: Interface, natural: Callable[..., Any], words: Sequence[str]
) -> tuple[list[Any], dict[str, Any]]:
    """A word is a number, several with commas between them, or else a file."""
    _refuse_options(words)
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
