"""The OpenCL driver: a translation of the C API to the runtime. docs/opencl.md has the design."""

from .gate import vendors_folder
from .interop import from_cl_program, to_cl_program

__all__ = ["from_cl_program", "to_cl_program", "vendors_folder"]
