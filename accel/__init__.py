"""Call FPGA kernels from numpy, on simulated hardware. Start with :func:`open`."""

from accel_sim.errors import DeviceError, Fault
from accel_sim.timing import MemoryModel

from .accelerator import Accelerator, MotionEstimation
from .buffer import Buffer
from .context import Context
from .device import Device
from .event import Cancelled, Event, wait_for_all
from .image2d import Image2D
from .info import DeviceInfo, DeviceType
from .kernel import ComputeUnit, Kernel
from .memory import OutOfDeviceMemory
from .pipe import Pipe
from .platform import Platform, devices, open
from .profiling.launch import profile
from .profiling.report import KernelProfile
from .profiling.tracing import trace
from .program import Program
from .queue import Queue
from .user_event import UserEvent

__all__ = [
    "Accelerator",
    "Buffer",
    "Cancelled",
    "ComputeUnit",
    "Context",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceType",
    "Event",
    "Fault",
    "Image2D",
    "Kernel",
    "KernelProfile",
    "MemoryModel",
    "MotionEstimation",
    "OutOfDeviceMemory",
    "Pipe",
    "Platform",
    "Program",
    "Queue",
    "UserEvent",
    "devices",
    "open",
    "profile",
    "trace",
    "wait_for_all",
]
