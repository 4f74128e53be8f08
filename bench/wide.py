"""Every kernel through Python, OpenCL and the command line, on each device, at three sizes.

``DEVICE`` and ``KERNEL`` narrow it. It ends with the widest gaps of each kind.
"""

import collections
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import accel
import accel.opencl
from accel.opencl.accelerators import ClAccelerator
from accel.opencl.handles import live
from accel_hdl.calls import Call
from accel_hdl.kernels import BUILT_IN

from .calls import natural_arguments, small_constants
from .measure import Row, duration, run_command, share

WORK = {
    "verilator": (23, 301_007, 3_010_070),
    "numpy": (23, 301_007, 3_010_070),
    "icarus": (23, 709, 7_090),
    "amaranth": (23, 61, 610),
}
"""Tiny, usual and ten times that. The two slow devices take the small configurations, too."""
SHOWN_GAPS = 4


def _best_time(work: Callable[[], object]) -> float:
    """Of three runs or of 50 ms, whichever is more; but one that takes 0.3 s is enough."""
    times = []
    while sum(times) < (0.3 if len(times) < 3 else 0.05):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def _plain_call(kernel: Any, arguments: tuple[Any, ...]) -> Call:
    calls, run = [], kernel._run
    kernel._run = lambda call: calls.append(call) or run(call)
    kernel(*arguments)
    del kernel._run
    return calls[0]


def _through_opencl(program: Any, call: Call) -> Callable[[], None]:
    """Upload, launch and read back, with PyOpenCL."""
    import pyopencl as cl

    interface, context = call.interface, program.get_info(cl.program_info.CONTEXT)
    queue, inputs, given = cl.CommandQueue(context), call.inputs(), {}
    for each in interface.signature:
        if each.form == "accelerator":
            mode = accel.Accelerator(accel.MotionEstimation())
            given[each.name] = np.uint64(ClAccelerator(live[context.int_ptr], mode).handle)
        elif each.form == "image":
            form = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNORM_INT8)
            pixels = inputs.pop(each.name)
            given[each.name] = cl.create_image(
                context, cl.mem_flags.COPY_HOST_PTR, form, hostbuf=pixels
            )
        elif each.is_buffer:
            given[each.name] = cl.Buffer(context, 0, size) if (size := call.nbytes(each)) else None
        else:
            given[each.name] = each.element.type(call.values[each.name])
    outputs = {
        b.name: np.empty(call.nbytes(b), "u1") for b in interface.outputs if given.get(b.name)
    }
    kernel = cl.Kernel(program, interface.name)
    kernel.set_args(*given.values())
    size = [call.values[each.name] for each in interface.global_sizes] or [1]

    def launch() -> None:
        for name in filter(given.get, inputs):
            cl.enqueue_copy(queue, given[name], inputs[name])
        cl.enqueue_nd_range_kernel(queue, kernel, size, None)
        for name, array in outputs.items():
            cl.enqueue_copy(queue, array, given[name])
        queue.finish()

    return launch


def _as_words(arguments: tuple[Any, ...], folder: Path) -> Iterator[str]:
    for number, each in enumerate(arguments):
        if isinstance(each, np.ndarray):
            np.save(folder / f"{number}.npy", each)
        yield (
            f"{number}.npy" if isinstance(each, np.ndarray) else ",".join(map(str, np.ravel(each)))
        )


def _measure(device: Any, name: str, folder: Path, gaps: dict[str, list[Row]]) -> Iterator[Row]:
    import pyopencl as cl

    is_slow = device.name in ("icarus", "amaranth")
    constants = small_constants(name) if is_slow else {}
    settings = [f"{key}={value}" for key, value in constants.items()]
    program = accel.Program(device, name).build(" ".join(f"-D {each}" for each in settings))
    kernel, seconds = program.kernel(name), []
    opencl = cl.Program.from_int_ptr(accel.opencl.to_cl_program(program), retain=False)
    for work in WORK[device.name]:
        arguments = natural_arguments(name, work, constants.get("max_width"))
        call, subject = _plain_call(kernel, arguments), f"{name} on {device.name}, {work:,}"
        seconds.append(_best_time(partial(kernel, *arguments)))
        shown = [f"Python {duration(seconds[-1])}"]
        # An OpenCL host has no way to the external streams.
        if not kernel.interface.externals:
            through = _best_time(_through_opencl(opencl, call))
            shown.append(f"OpenCL {duration(through)}")
            gaps["OpenCL over Python"].append(share(subject, through, seconds[-1]))
        words = [*_as_words(arguments, folder), *(f"--set={each}" for each in settings)]
        command, peak = run_command("run", name, *words, "-d", device.name, cwd=folder)
        shown.append(f"command {duration(command)} and {peak >> 20} MiB")
        gaps["seconds that the command adds"].append(Row(subject, "", value=command - seconds[-1]))
        yield Row(subject, ", ".join(shown))
    gaps["ten times the size over the usual"].append(share(subject, seconds[2], seconds[1]))


def wide(folder: Path) -> Iterator[Row]:
    os.environ["OCL_ICD_VENDORS"] = str(accel.opencl.vendors_folder())
    import pyopencl as cl

    cl.get_platforms()
    seconds, peak = run_command("--help", cwd=folder)
    yield Row("accel --help", f"{duration(seconds)} and {peak >> 20} MiB")
    for device_name in os.environ.get("DEVICE", "").split() or WORK:
        gaps: dict[str, list[Row]] = collections.defaultdict(list)
        for name in os.environ.get("KERNEL", "").split() or BUILT_IN:
            with accel.open(device_name) as device:
                yield from _measure(device, name, folder, gaps)
        for kind, rows in gaps.items():
            rows.sort(key=lambda row: -(row.value or 0))
            yield replace(rows[len(rows) // 2], measure=f"{kind} on {device_name}: the median")
            for row in rows[:SHOWN_GAPS]:
                yield replace(row, measure=f"{kind}: {row.measure}")


SECTIONS = [wide]
