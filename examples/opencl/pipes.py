"""OCL_ICD_VENDORS=$(accel icd) python pipes.py: edge detection, in stages joined by pipes."""

import sys

import numpy as np
import pyopencl as cl

LOWER, UPPER = np.uint16(40), np.uint16(90)
image = np.pad(np.full((20, 64), 200, np.uint8), ((10, 10), (32, 32)))

platform = next(each for each in cl.get_platforms() if each.name == "accel")
device = platform.get_devices(cl.device_type.CUSTOM)[0]
context = cl.Context([device])
queue = cl.CommandQueue(
    context, properties=cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
)

source = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=image)
target = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, image.nbytes)
raw, blurred, x, y, x0, x1, y0, y1, phase, magnitude, ridges = (
    cl.Pipe(context, 0, 64, 128, ()) for _ in range(11)
)
stages = [
    ("pocl.stream.mm2s.p512", source, raw),
    ("pocl.gaussian3x3.p512", raw, blurred),
    ("pocl.sobel3x3.p512", blurred, x, y),
    ("pocl.broadcast.1to2.p512", x, x0, x1),
    ("pocl.broadcast.1to2.p512", y, y0, y1),
    ("pocl.phase.p512", x0, y0, phase),
    ("pocl.magnitude.p512", x1, y1, magnitude),
    ("pocl.oriented.nonmaxsuppression.p512", magnitude, phase, ridges, LOWER, UPPER),
    ("pocl.stream.s2mm.p512", ridges, target),
]
names = ";".join({name for name, *_ in stages})
program = cl.create_program_with_built_in_kernels(context, [device], names)
program.build(sys.argv[1:])  # such as -D lanes=4
for name, *arguments in stages:
    cl.Kernel(program, name)(queue, image.shape[::-1], None, *arguments)
queue.finish()
edges = np.empty_like(image)
cl.enqueue_copy(queue, edges, target)

# The blurred outline of the rectangle is steepest in the two pixels that straddle it.
correct = np.flatnonzero(edges[20]).tolist() == [31, 32, 95, 96]
correct &= np.flatnonzero(edges[:, 64]).tolist() == [9, 10, 29, 30]
print(f"{device.name}: {np.count_nonzero(edges)} edge pixels, {'correct' if correct else 'WRONG'}")
sys.exit(not correct)
