"""A host program for a PYNQ board, with the sizes of one legal launch filled in."""

import numpy as np

from accel_hdl.design import Design
from accel_hdl.register_map import Control, Register

from .comments import about_argument, about_kernel
from .projection import has_size_rules, sample_arguments

_TEMPLATE = """\
# Usage, as root on the board: python3 {module}_pynq.py DESIGN.bit [INSTANCE]
#
{about}
import sys
import time

import numpy as np
from pynq import Overlay, allocate

kernel = getattr(Overlay(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "{module}_0")

# The register's offset, its 32-bit words, and the value. The kernel checks no size.
scalars = {{
{scalars}}}
buffers = {{
{buffers}}}
for _, _, buffer in buffers.values():
    buffer[:] = np.arange(buffer.size).reshape(buffer.shape) % 128  # your data goes here
    buffer.flush()


def write(offset, words, bits):
    for word in range(words):
        kernel.write(offset + 4 * word, bits >> 32 * word & 0xFFFFFFFF)


for offset, words, value in scalars.values():
    write(offset, words, int.from_bytes(value.tobytes(), "little"))
for offset, words, buffer in buffers.values():
    write(offset, words, int(buffer.device_address))

kernel.write({control:#04x}, {start})  # start
deadline = time.monotonic() + 10
while not kernel.read({control:#04x}) & {done}:  # done
    if time.monotonic() > deadline:
        sys.exit("the kernel did not finish in 10 s")
{errors}
for name in {outputs}:
    buffer = buffers[name][2]
    buffer.invalidate()
    print(name, buffer)
"""
_ERRORS = """\
if kernel.read({:#04x}):
    sys.exit("memory answered the kernel with an error")
"""


def pynq_example(design: Design) -> str:
    interface = design.interface
    about = about_kernel(interface)
    if has_size_rules(interface):
        values = interface.constants | sample_arguments(design, beats=40)
    else:
        about.append("Nothing declares its sizes, so fill in the scalars and the shapes.")
        values = interface.constants | {each.name: 0 for each in interface.scalars}
    scalars, buffers = "", ""
    for each in interface.arguments:
        start = f'    "{each.name}": ({each.offset:#04x}, {each.register_words}, '
        if each.window_bytes:
            buffers += f"    # {each.name} is in registers from {each.offset:#04x}"
        elif each.form == "pipe":
            buffers += f"    # {each.name} is the stream {each.port}: wire it up in the design"
        elif each.is_buffer:
            shape = each.shape_for(values)
            shape = shape if shape and np.prod(shape) else (1,)
            buffers += f"{start}allocate({shape}, np.{each.dtype})),"
        elif each.register_words:
            value = 1.0 if each.element.kind == "f" else values[each.name]
            scalars += f"{start}np.{each.dtype}({value})),  # {about_argument(each)}\n"
        buffers += f"  # {about_argument(each)}\n" * each.is_buffer
    return _TEMPLATE.format(
        module=interface.module,
        about="\n".join(f"# {line}" for line in about),
        scalars=scalars,
        buffers=buffers,
        control=int(Register.CONTROL),
        start=int(Control.START),
        done=int(Control.DONE),
        errors="" if interface.error_offset is None else _ERRORS.format(interface.error_offset),
        outputs=[each.name for each in interface.outputs if each.register_words],
    )
