"""Two-dimensional images, for kernels that take OpenCL's ``image2d_t``."""

import operator

from .buffer import BYTE, Buffer


class Image2D(Buffer):
    """The bytes of ``buffer`` as one 8-bit channel, in rows that follow each other without a gap.

    ``Image2D(device.buffer(array))`` takes its size from a 2-D array of uint8.
    """

    def __init__(self, buffer: Buffer, width: int | None = None, height: int | None = None) -> None:
        if width is None or height is None:
            if len(buffer.shape) != 2 or buffer.dtype != BYTE:
                raise TypeError(
                    f"an image needs a 2-D buffer of uint8, or a width and a height; got {buffer!r}"
                )
            height, width = buffer.shape
        self.width, self.height = operator.index(width), operator.index(height)
        if min(self.width, self.height) < 1 or self.width * self.height > buffer.nbytes:
            raise ValueError(f"{buffer.nbytes} bytes hold no image of {width} x {height} pixels")
        shape = (self.height, self.width)
        super().__init__(
            buffer.context, buffer._allocation, BYTE, shape, buffer.access, buffer._start
        )
