"""Find edges with nine launches that run together, joined by pipes."""

import numpy as np

import accel

STAGES = {
    "send": "pocl.stream.mm2s.p512",
    "blur": "pocl.gaussian3x3.p512",
    "sobel": "pocl.sobel3x3.p512",
    "split": "pocl.broadcast.1to2.p512",
    "phase": "pocl.phase.p512",
    "magnitude": "pocl.magnitude.p512",
    "suppress": "pocl.oriented.nonmaxsuppression.p512",
    "store": "pocl.stream.s2mm.p512",
}


def find_edges(device, kernels, image, lower, upper, depth=4096):
    queue, size = device.queue(out_of_order=True), image.shape[::-1]
    raw, blurred, x, y, x0, x1, y0, y1, phase, magnitude, ridges = (
        device.pipe(depth) for _ in range(11)
    )
    result = device.buffer(shape=image.shape)
    for name, *arguments in [
        ("send", device.buffer(image), raw),
        ("blur", raw, blurred),
        ("sobel", blurred, x, y),
        ("split", x, x0, x1),
        ("split", y, y0, y1),
        ("phase", x0, y0, phase),
        ("magnitude", x1, y1, magnitude),
        ("suppress", magnitude, phase, ridges, lower, upper),
        ("store", ridges, result),
    ]:
        kernels[name].launch(*arguments, global_size=size, queue=queue)
    queue.finish()
    return result.read()


if __name__ == "__main__":
    square = np.pad(np.full((20, 64), 200, np.uint8), ((10, 10), (32, 32)))
    with accel.open() as device:
        kernels = {name: device.kernel(kernel) for name, kernel in STAGES.items()}
        print(np.count_nonzero(find_edges(device, kernels, square, 40, 90)), "edge pixels")
