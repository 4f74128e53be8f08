"""Count the red pixels of a 1080p frame in simulated RTL."""

import time

import numpy as np

import accel

frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 4), dtype=np.uint8)

with accel.open() as device:
    countred = device.kernel("pocl.countred")
    countred(frame)  # the first call starts the simulator

    began = time.perf_counter()
    count, event = countred.measure(frame)
    seconds = time.perf_counter() - began

assert count == np.count_nonzero(frame[..., 0] > 100)
print(f"{count:,} of {frame[..., 0].size:,} pixels are red, and numpy agrees")
if event.cycles:
    print(f"{event.cycles:,} cycles on {device.name} in {seconds * 1e3:.1f} ms:", end=" ")
    print(f"{event.cycles / seconds / 1e6:.1f} million cycles a second")
