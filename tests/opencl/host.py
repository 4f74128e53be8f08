"""The C API through the real loader, with no layer that would check anything on the way."""

import ctypes
import subprocess
import sys
from pathlib import Path

import numpy as np

from accel.opencl import cl, table

SDK = Path(sys.prefix) / "opencl"
"""The loader, the headers and clinfo, which `make test` installs."""
NOTIFY = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
ON_EVENT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p)
ON_OBJECT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
NO_EVENTS = (0, 0, 0)


class Failed(Exception):
    pass


def words(*values):
    return np.array(values, np.uint64)


def _as_c(value):
    if isinstance(value, tuple | list):
        value = words(*value)
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)
    if isinstance(value, str):
        return value.encode()
    return ctypes.c_uint64(value) if isinstance(value, int | np.integer) else value


class Api:
    """`api.clX(...)` raises on an error; `api.code("clX", ...)` returns it. Omit errcode_ret."""

    def __init__(self, loader):
        self.loader = loader
        self.platform = int(self.listed("clGetPlatformIDs")[0])

    def _call(self, name, arguments, address=None):
        function = table.FUNCTIONS[table.SLOTS[name]]
        if address is None and table.SLOTS[name] >= table.FIRST_EXTENSION:
            address = self.clGetExtensionFunctionAddressForPlatform(self.platform, name)
        address = address or ctypes.cast(self.loader[name], ctypes.c_void_p).value
        status = function.result == "cl_int"
        call = ctypes.CFUNCTYPE(ctypes.c_int32 if status else ctypes.c_uint64)(address)
        errcode = np.int32([12345] if "errcode" in function.parameters else [0])
        assert len(arguments) == len(function.parameters) - bool(errcode[0]), name
        result = call(*map(_as_c, [*arguments, errcode]))
        return (result, None) if status else (int(errcode[0]), result)

    def code(self, name, *arguments):
        return self._call(name, arguments)[0]

    def direct(self, name, *arguments):
        """The code and the result from the dispatch table's slot, without the loader's checks."""
        dispatch = ctypes.c_uint64.from_address(self.platform).value
        slot = ctypes.c_uint64.from_address(dispatch + 8 * table.SLOTS[name]).value
        return self._call(name, arguments, slot)

    def __getattr__(self, name):
        def call(*arguments):
            code, result = self._call(name, arguments)
            if code:
                raise Failed(f"{name} gave {code}")
            return result

        return call

    def listed(self, name, *arguments):
        count = np.uint32([0])
        getattr(self, name)(*arguments, 0, 0, count)
        found = np.zeros(count[0], np.uint64)
        getattr(self, name)(*arguments, len(found), found, 0)
        return found.tolist()

    def info(self, name, *arguments):
        size = words(0)
        getattr(self, name)(*arguments, 0, 0, size)
        value = np.zeros(size[0], np.uint8)
        getattr(self, name)(*arguments, value.size, value, 0)
        return value.tobytes()

    def number(self, *query):
        return int.from_bytes(self.info(*query), "little", signed=True)

    def text(self, *query):
        value = self.info(*query)
        assert value.index(0) == len(value) - 1
        return value[:-1].decode()

    def devices(self, type=cl.DEVICE_TYPE_ALL):
        found = self.listed("clGetDeviceIDs", self.platform, type)
        return {self.text("clGetDeviceInfo", each, cl.DEVICE_NAME): each for each in found}

    def status(self, event):
        return self.number("clGetEventInfo", event, cl.EVENT_COMMAND_EXECUTION_STATUS)


def load():
    return Api(ctypes.CDLL(str(SDK / "lib" / "libOpenCL.so.1")))


class Session:
    """A context with one device and one queue. `messages` has what its callback was told."""

    def __init__(self, api, name, properties=0, quiet=True):
        self.api, self.device, self.messages = api, api.devices()[name], []
        self._notify = NOTIFY(lambda text, *_: self.messages.append(text.decode())) if quiet else 0
        self.context = api.clCreateContext(0, 1, [self.device], self._notify, 0)
        self.queue = api.clCreateCommandQueue(self.context, self.device, properties)
        self._owned = [("Context", self.context), ("CommandQueue", self.queue)]

    def own(self, kind, handle):
        self._owned.append((kind, handle))
        return handle

    def close(self):
        while self._owned:
            kind, handle = self._owned.pop()
            self.api.code(f"clRelease{kind}", handle)

    def buffer(self, content, flags=0):
        if isinstance(content, int):
            return self.own("MemObject", self.api.clCreateBuffer(self.context, flags, content, 0))
        flags |= 0 if flags & cl.MEM_USE_HOST_PTR else cl.MEM_COPY_HOST_PTR
        made = self.api.clCreateBuffer(self.context, flags, content.nbytes, content)
        return self.own("MemObject", made)

    def read(self, buffer, dtype=np.uint8):
        content = np.zeros(self.api.number("clGetMemObjectInfo", buffer, cl.MEM_SIZE), np.uint8)
        self.api.clEnqueueReadBuffer(self.queue, buffer, 1, 0, content.size, content, *NO_EVENTS)
        return content.view(dtype)

    def user_event(self):
        return self.own("Event", self.api.clCreateUserEvent(self.context))

    def program(self, names):
        made = self.api.clCreateProgramWithBuiltInKernels(self.context, 1, [self.device], names)
        return self.own("Program", made)

    def kernel(self, name, *arguments, program=None):
        """Arguments are handles, or arrays that hold a scalar."""
        kernel = self.own("Kernel", self.api.clCreateKernel(program or self.program(name), name))
        for index, each in enumerate(arguments):
            value = each if isinstance(each, np.ndarray) else words(each)
            self.api.clSetKernelArg(kernel, index, value.nbytes, value)
        return kernel

    def enqueue(self, name, *arguments, after=()):
        """Returns the command's event."""
        event = words(0)
        getattr(self.api, name)(self.queue, *arguments, len(after), after or 0, event)
        return self.own("Event", int(event[0]))

    def launch(self, kernel, *size, offset=0, after=()):
        return self.enqueue(
            "clEnqueueNDRangeKernel", kernel, len(size), offset, size, 0, after=after
        )

    def launch_code(self, kernel, *size, offset=0, local=0):
        shape = (len(size), offset, size, local)
        return self.api.code("clEnqueueNDRangeKernel", self.queue, kernel, *shape, *NO_EVENTS)


def compile_host(source, folder):
    program = folder / source.stem
    loader = [f"-isystem{SDK}/include", f"-L{SDK}/lib", f"-Wl,-rpath,{SDK}/lib", "-lOpenCL"]
    compiler = "c++" if source.suffix == ".cpp" else "cc"
    subprocess.run([compiler, "-Wall", "-Werror", source, "-o", program, *loader], check=True)
    return program
