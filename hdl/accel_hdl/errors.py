"""Why a call or a launch is refused. OpenCL has an error code for each."""


class ArgumentError(ValueError):
    """A scalar is out of range, or a buffer does not suit its argument."""


class BufferSizeError(ArgumentError):
    """A buffer is too small for the launch."""


class ImageSizeError(ArgumentError):
    """The launch reaches beyond an image."""


class GlobalSizeError(ValueError):
    """The kernel cannot take this global size."""


class WorkDimensionError(GlobalSizeError):
    """A kernel on images was given a global size that is not 2-D."""


class GlobalOffsetError(ValueError):
    """The kernel cannot take this global offset."""
