"""OCL_ICD_VENDORS=$(accel icd) python countred.py"""

import sys

import numpy as np
import pyopencl as cl
import pyopencl.array

frame = np.random.default_rng(0).integers(0, 256, (120, 160, 4), np.uint8)

platform = next(each for each in cl.get_platforms() if each.name == "accel")
device = platform.get_devices(cl.device_type.CUSTOM)[0]
queue = cl.CommandQueue(cl.Context([device]))
program = cl.create_program_with_built_in_kernels(queue.context, [device], "pocl.countred")
countred = cl.Kernel(program, "pocl.countred")

pixels, count = cl.array.to_device(queue, frame), cl.array.empty(queue, 1, np.uint32)
countred(queue, (160, 120), None, pixels.data, count.data)

correct = count.get()[0] == (frame[..., 0] > 100).sum()
print(f"{device.name}: {count.get()[0]} red pixels, {'correct' if correct else 'WRONG'}")
sys.exit(not correct)
