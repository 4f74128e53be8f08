"""The platform and its devices."""

import os
import re
import struct
import sys
from collections.abc import Mapping
from functools import cache, cached_property

from accel_hdl.definition import MAX_BUFFERS

from .. import platform
from ..info import DeviceInfo, DeviceType
from . import cl
from .handles import ENTRIES, Answers, Error, Handle, entry, query, require, store_list
from .native import text, uint, words

BASE_ALIGNMENT = 128
"""Bytes, for the origin of a sub-buffer: the size of OpenCL's largest type."""
MAX_WORK_GROUP = 1024
"""Hardware has no work-groups, so a local size is only checked."""
MAX_PACKET_BYTES = 1024
QUEUE_PROPERTIES = cl.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl.QUEUE_PROFILING_ENABLE
_EXTENSIONS = {"cl_khr_icd": "1.0.0", "cl_intel_accelerator": "0.0.0"}
_PROFILE = text("EMBEDDED_PROFILE")


def _version(dotted: str) -> int:
    major, minor, patch = [*map(int, re.findall(r"\d+", dotted)), 0, 0, 0][:3]
    return (major & 0x3FF) << 22 | (minor & 0x3FF) << 12 | patch & 0xFFF


def _name_versions(versions: Mapping[str, str]) -> bytes:
    return b"".join(struct.pack("I64s", _version(v), name.encode()) for name, v in versions.items())


@cache
def _version_text() -> bytes:
    return text(f"OpenCL 3.0 accel {platform.Platform().version}")


class ClPlatform(Handle):
    invalid = cl.INVALID_PLATFORM

    def __init__(self) -> None:
        super().__init__()
        self._devices: dict[str, ClDevice] = {}

    def device(self, info: DeviceInfo) -> "ClDevice":
        return self._devices.get(info.name) or self._devices.setdefault(info.name, ClDevice(info))

    @cached_property
    def _listed(self) -> list["ClDevice"]:
        try:
            found = platform.devices(missing=True)
            if found[0].missing:
                raise ValueError(f"ACCEL_DEVICE is {found[0].name}: {found[0].missing}")
        except ValueError as error:
            # Rather no device than another one than was asked for.
            print(f"accel: no OpenCL device: {error}", file=sys.stderr)
            return []
        # A chosen device stands alone, since some hosts take the last one, or all.
        count = 1 if os.environ.get("ACCEL_DEVICE", "").strip() else None
        return [self.device(each) for each in found[:count] if each.available]

    def devices(self, type: int) -> list["ClDevice"]:
        require(type == DeviceType.ALL or 0 < type < 2 * DeviceType.CUSTOM, cl.INVALID_DEVICE_TYPE)
        count = None if type & DeviceType.CUSTOM else 1 if type & DeviceType.DEFAULT else 0
        return self._listed[:count]


class ClDevice(Handle):
    invalid = cl.INVALID_DEVICE

    def __init__(self, info: DeviceInfo) -> None:
        super().__init__()
        self.info = info


_made: dict[None, ClPlatform] = {}


def the_platform() -> ClPlatform:
    """Threads that race to be first get the same one."""
    return _made.get(None) or _made.setdefault(None, ClPlatform())


@entry
def clGetPlatformIDs(room: int, platforms: int, count: int) -> None:
    require(room if platforms else count)
    store_list([the_platform()], room, platforms, count)


ENTRIES["clIcdGetPlatformIDsKHR"] = clGetPlatformIDs
# Root devices are not counted, and there is no compiler to unload.
for _name in ("clRetainDevice", "clReleaseDevice", "clUnloadCompiler", "clUnloadPlatformCompiler"):
    ENTRIES[_name] = lambda *_: None


@query
def clGetPlatformInfo(_: ClPlatform) -> Answers:
    return {
        cl.PLATFORM_PROFILE: _PROFILE,
        cl.PLATFORM_VERSION: _version_text,
        cl.PLATFORM_NUMERIC_VERSION: uint(_version("3.0")),
        cl.PLATFORM_NAME: text(platform.Platform.name),
        cl.PLATFORM_VENDOR: text(platform.Platform.vendor),
        cl.PLATFORM_EXTENSIONS: text(" ".join(_EXTENSIONS)),
        cl.PLATFORM_EXTENSIONS_WITH_VERSION: _name_versions(_EXTENSIONS),
        cl.PLATFORM_HOST_TIMER_RESOLUTION: words(0),
        cl.PLATFORM_ICD_SUFFIX_KHR: text("ACCEL"),
    }


@entry
def clGetDeviceIDs(owner: ClPlatform, type: int, room: int, devices: int, count: int) -> None:
    found = owner.devices(type)
    require(room if devices else count)
    store_list(found, room, devices, count)
    if not found:
        raise Error(cl.DEVICE_NOT_FOUND)


def _all(names: str, answer: bytes) -> dict[int, bytes]:
    return {getattr(cl, f"DEVICE_{name}"): answer for name in names.split()}


_LACKING = (
    _all(
        """COMPILER_AVAILABLE LINKER_AVAILABLE IMAGE_SUPPORT ERROR_CORRECTION_SUPPORT
        MAX_READ_IMAGE_ARGS MAX_WRITE_IMAGE_ARGS MAX_READ_WRITE_IMAGE_ARGS MAX_SAMPLERS
        IMAGE_PITCH_ALIGNMENT IMAGE_BASE_ADDRESS_ALIGNMENT GLOBAL_MEM_CACHE_TYPE
        GLOBAL_MEM_CACHELINE_SIZE LOCAL_MEM_TYPE PARTITION_MAX_SUB_DEVICES MAX_ON_DEVICE_QUEUES
        MAX_ON_DEVICE_EVENTS QUEUE_ON_DEVICE_PREFERRED_SIZE QUEUE_ON_DEVICE_MAX_SIZE
        PREFERRED_PLATFORM_ATOMIC_ALIGNMENT PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        PREFERRED_LOCAL_ATOMIC_ALIGNMENT MAX_NUM_SUB_GROUPS SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        NON_UNIFORM_WORK_GROUP_SUPPORT WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT
        PREFERRED_VECTOR_WIDTH_DOUBLE NATIVE_VECTOR_WIDTH_DOUBLE
        PREFERRED_VECTOR_WIDTH_HALF NATIVE_VECTOR_WIDTH_HALF PREFERRED_VECTOR_WIDTH_LONG
        NATIVE_VECTOR_WIDTH_LONG VENDOR_ID""",
        uint(0),
    )
    | _all(
        """IMAGE2D_MAX_WIDTH IMAGE2D_MAX_HEIGHT IMAGE3D_MAX_WIDTH IMAGE3D_MAX_HEIGHT
        IMAGE3D_MAX_DEPTH IMAGE_MAX_BUFFER_SIZE IMAGE_MAX_ARRAY_SIZE GLOBAL_MEM_CACHE_SIZE
        LOCAL_MEM_SIZE PRINTF_BUFFER_SIZE DOUBLE_FP_CONFIG PARENT_DEVICE PARTITION_PROPERTIES
        PARTITION_AFFINITY_DOMAIN SVM_CAPABILITIES QUEUE_ON_DEVICE_PROPERTIES
        DEVICE_ENQUEUE_CAPABILITIES MAX_GLOBAL_VARIABLE_SIZE
        GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE""",
        words(0),
    )
    | _all("PARTITION_TYPE ILS_WITH_VERSION OPENCL_C_FEATURES", b"")
    | _all("IL_VERSION", text(""))
)


@query
@cache
def clGetDeviceInfo(device: ClDevice) -> Answers:
    info = device.info
    widths = {
        getattr(cl, f"DEVICE_{kind}_VECTOR_WIDTH_{element}"): uint(1)
        for kind in ("PREFERRED", "NATIVE")
        for element in ("CHAR", "SHORT", "INT", "FLOAT")
    }
    work_group_atomics = cl.DEVICE_ATOMIC_ORDER_RELAXED | cl.DEVICE_ATOMIC_SCOPE_WORK_GROUP
    return {
        **_LACKING,
        **widths,
        **_all("AVAILABLE ENDIAN_LITTLE HOST_UNIFIED_MEMORY REFERENCE_COUNT", uint(1)),
        **_all("GLOBAL_MEM_SIZE MAX_MEM_ALLOC_SIZE", words(info.memory_bytes)),
        cl.DEVICE_TYPE: words(info.type),
        cl.DEVICE_NAME: text(info.name),
        cl.DEVICE_VENDOR: text(platform.Platform.vendor),
        cl.DEVICE_PLATFORM: words(the_platform().handle),
        cl.DEVICE_PROFILE: _PROFILE,
        cl.DEVICE_VERSION: text(f"OpenCL 3.0 {info.name} {info.version}"),
        cl.DEVICE_NUMERIC_VERSION: uint(_version("3.0")),
        cl.DRIVER_VERSION: lambda: text(platform.Platform().version),
        cl.DEVICE_EXTENSIONS: text(" ".join(_EXTENSIONS)),
        cl.DEVICE_EXTENSIONS_WITH_VERSION: _name_versions(_EXTENSIONS),
        cl.DEVICE_BUILT_IN_KERNELS: lambda: text(";".join(info.built_in_kernels)),
        cl.DEVICE_BUILT_IN_KERNELS_WITH_VERSION: lambda: _name_versions(info.kernel_versions),
        cl.DEVICE_MAX_COMPUTE_UNITS: uint(info.max_compute_units),
        cl.DEVICE_MAX_CLOCK_FREQUENCY: uint(info.clock_mhz or 0),
        cl.DEVICE_MAX_WORK_ITEM_DIMENSIONS: uint(3),
        cl.DEVICE_MAX_WORK_ITEM_SIZES: words(*[MAX_WORK_GROUP] * 3),
        cl.DEVICE_MAX_WORK_GROUP_SIZE: words(MAX_WORK_GROUP),
        cl.DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: words(1),
        **_all("PIPE_SUPPORT PIPE_MAX_ACTIVE_RESERVATIONS", uint(1)),
        cl.DEVICE_MAX_PIPE_ARGS: uint(MAX_BUFFERS),
        cl.DEVICE_PIPE_MAX_PACKET_SIZE: uint(MAX_PACKET_BYTES),
        cl.DEVICE_ADDRESS_BITS: uint(64),
        cl.DEVICE_MEM_BASE_ADDR_ALIGN: uint(8 * BASE_ALIGNMENT),
        cl.DEVICE_MIN_DATA_TYPE_ALIGN_SIZE: uint(BASE_ALIGNMENT),
        cl.DEVICE_MAX_PARAMETER_SIZE: words(1024),
        cl.DEVICE_PROFILING_TIMER_RESOLUTION: words(1),
        cl.DEVICE_QUEUE_ON_HOST_PROPERTIES: words(QUEUE_PROPERTIES),
        cl.DEVICE_EXECUTION_CAPABILITIES: words(cl.EXEC_KERNEL),
        cl.DEVICE_PREFERRED_INTEROP_USER_SYNC: uint(1),
        cl.DEVICE_SINGLE_FP_CONFIG: words(cl.FP_DENORM | cl.FP_INF_NAN | cl.FP_ROUND_TO_NEAREST),
        # The rest describe OpenCL C. They hold the least values that hosts can parse.
        cl.DEVICE_OPENCL_C_VERSION: text("OpenCL C 1.2 (no compiler)"),
        cl.DEVICE_OPENCL_C_ALL_VERSIONS: b"",
        cl.DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: uint(1),  # pipes require it
        cl.DEVICE_MAX_CONSTANT_BUFFER_SIZE: words(1 << 16),
        cl.DEVICE_MAX_CONSTANT_ARGS: uint(8),
        cl.DEVICE_ATOMIC_MEMORY_CAPABILITIES: words(work_group_atomics),
        cl.DEVICE_ATOMIC_FENCE_CAPABILITIES: words(
            work_group_atomics | cl.DEVICE_ATOMIC_ORDER_ACQ_REL
        ),
        cl.DEVICE_LATEST_CONFORMANCE_VERSION_PASSED: text("v0000-01-01-00"),
    }
