"""``cl_intel_accelerator``."""

from ..accelerator import DESCRIPTOR_BYTES, Accelerator, UnknownAcceleratorType
from . import cl, native
from .contexts import ClContext
from .handles import Answers, Handle, counted, entry, query
from .native import uint, words


class ClAccelerator(Handle):
    invalid = cl.INVALID_ACCELERATOR_INTEL

    def __init__(self, context: ClContext, runtime: Accelerator) -> None:
        super().__init__(context)
        self.context, self.runtime = context, runtime


@entry
def clCreateAcceleratorINTEL(context: ClContext, type: int, size: int, at: int) -> ClAccelerator:
    # A wrong size is refused without reading that far.
    descriptor = native.memory(at, size) if at and size == DESCRIPTOR_BYTES else b""
    try:
        runtime = Accelerator(bytes(descriptor), type=type, context=context.runtime)
    except UnknownAcceleratorType as error:
        raise context.refusal(cl.INVALID_ACCELERATOR_TYPE_INTEL, error) from None
    except ValueError as error:
        reason = error if descriptor else f"the descriptor must point to {DESCRIPTOR_BYTES} bytes"
        raise context.refusal(cl.INVALID_ACCELERATOR_DESCRIPTOR_INTEL, reason) from None
    return ClAccelerator(context, runtime)


counted(ClAccelerator, "AcceleratorINTEL")


@query
def clGetAcceleratorInfoINTEL(accelerator: ClAccelerator) -> Answers:
    return {
        cl.ACCELERATOR_DESCRIPTOR_INTEL: accelerator.runtime.descriptor,
        cl.ACCELERATOR_REFERENCE_COUNT_INTEL: uint(accelerator.references),
        cl.ACCELERATOR_CONTEXT_INTEL: words(accelerator.context.handle),
        cl.ACCELERATOR_TYPE_INTEL: uint(accelerator.runtime.type),
    }
