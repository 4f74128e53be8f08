"""Finding extension functions by name, and those of XRT."""

from . import cl, native, table
from .buffers import HOST_ACCESS, KERNEL_ACCESS, ClBuffer, ClMemory, check_flags
from .contexts import ClContext
from .handles import Answers, addresses, entry, query, require
from .kernels import ClKernel
from .native import text, uint, words
from .platforms import ClDevice, ClPlatform

COMPUTE_UNIT_NAME, COMPUTE_UNIT_INDEX, COMPUTE_UNIT_CONNECTIONS, COMPUTE_UNIT_BASE_ADDRESS = range(
    0x1320, 0x1324
)


@entry
def clGetExtensionFunctionAddress(name: int) -> int:
    wanted = native.read_text(name) if name else ""
    slot = table.SLOTS.get(wanted, 0)
    # Some loaders ask for clGetPlatformInfo in this way too.
    if slot < table.FIRST_EXTENSION and wanted != "clGetPlatformInfo":
        return 0
    return native.read_words(addresses.table + 8 * slot, 1)[0]


@entry
def clGetExtensionFunctionAddressForPlatform(_: ClPlatform, name: int) -> int:
    return clGetExtensionFunctionAddress(name)


@entry
def xclGetMemObjectFd(buffer: ClMemory, descriptor_ret: int) -> None:
    require(descriptor_ret)
    try:
        native.store(descriptor_ret, uint(buffer.runtime.export()))
    except Exception as error:  # also that of a command which it waited for
        raise buffer.context.refusal(cl.INVALID_MEM_OBJECT, error) from None


@entry
def xclGetMemObjectFromFd(
    context: ClContext, device: ClDevice, flags: int, descriptor: int, buffer_ret: int
) -> None:
    context.device(device)
    require(descriptor and buffer_ret)
    access = check_flags(flags, KERNEL_ACCESS | HOST_ACCESS)
    try:
        runtime = context.runtime.import_buffer(descriptor, access=access)
    except (ValueError, OSError) as error:
        raise context.refusal(cl.INVALID_MEM_OBJECT, error) from None
    native.store(buffer_ret, words(ClBuffer(context, runtime, flags).handle))


@entry
def xclGetXrtDevice(device: ClDevice) -> int:
    """The layer below OpenCL is Python, so this is a borrowed pointer to the DeviceInfo."""
    return id(device.info)


@entry
def xclGetMemObjDeviceAddress(buffer: ClMemory, device: ClDevice, size: int, value: int) -> None:
    require(value and size == 8)
    require(device in buffer.context.devices, cl.INVALID_MEM_OBJECT)
    native.store(value, words(buffer.runtime.address))


@query
def xclGetComputeUnitInfo(kernel: ClKernel, index: int) -> Answers:
    units = kernel.runtime.compute_units
    require(index < len(units))
    unit = units[index]
    return {
        COMPUTE_UNIT_NAME: text(unit.name),
        COMPUTE_UNIT_INDEX: uint(unit.index),
        COMPUTE_UNIT_CONNECTIONS: words(*[1] * len(unit.connections)),  # masks of the one bank
        COMPUTE_UNIT_BASE_ADDRESS: words(unit.base_address),
    }
