"""Prints the seconds of a small launch and wait on PoCL's CPU device, through PyOpenCL."""

import numpy as np
import pyopencl as cl

from ..measure import median_time

SOURCE = "kernel void add(global int *a, global int *b, global int *c) { int i = get_global_id(0); \
c[i] = a[i] + b[i]; }"

platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
queue = cl.CommandQueue(cl.Context(platform.get_devices(cl.device_type.CPU)))
add = cl.Program(queue.context, SOURCE).build().add
words = np.arange(16, dtype=np.int32)
buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words) for _ in range(3)]
print(median_time(lambda: add(queue, (16,), None, *buffers).wait()))
