"""A kernel on a device: calls, launches and reflection."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from accel_hdl.calls import Binder, Call
from accel_hdl.interface import CONTROL_ADDRESS_WIDTH, Argument
from accel_hdl.kernels import BUILT_IN
from accel_hdl.natural import call_naturally
from accel_sim import oracle

from . import memory, piping, splitting
from .buffer import Use
from .event import Event
from .executable import Executable, Measurement
from .launch import GlobalSize, LaunchChecker
from .queue import Queue, WaitList
from .units import MAX_SIMULATORS

if TYPE_CHECKING:
    from .device import Device


@dataclass(frozen=True)
class ComputeUnit:
    name: str
    index: int
    base_address: int
    """Where its registers would lie if the kernel's units shared one control bus."""
    connections: dict[str, str]
    """The AXI port of each buffer argument. All ports reach the one bank of memory."""


def check_compute_units(count: object) -> int:
    if not (isinstance(count, int) and 1 <= count <= MAX_SIMULATORS):
        raise ValueError(f"compute_units is {count!r}, but must be 1 to {MAX_SIMULATORS}")
    return count


class Kernel:
    """Made by ``device.kernel`` or ``program.kernel``."""

    def __init__(self, device: "Device", executable: Executable, units: int | None = None) -> None:
        self.device = device
        self.interface = executable.design.interface
        self.name = self.interface.name
        self._executable = executable
        self._units = device.compute_units if units is None else check_compute_units(units)
        self._bind = Binder(self.interface)
        self._check_launch = LaunchChecker(self.interface, device.context)

    def __repr__(self) -> str:
        return f"<Kernel {self.name} on {self.device.name}>"

    @property
    def arguments(self) -> tuple[Argument, ...]:
        """In signature order, each with its name, type name and qualifiers."""
        return self.interface.signature

    @property
    def constants(self) -> dict[str, int]:
        return dict(self.interface.constants)

    @property
    def attributes(self) -> dict[str, Any]:
        """What the declaration says besides its arguments and constants."""
        names = ("summary", "version", "pattern", "watchdog")
        sizes = tuple(each.name for each in self.interface.global_sizes)
        return {name: getattr(self.interface, name) for name in names} | {"global_size": sizes}

    @property
    def compute_units(self) -> list[ComputeUnit]:
        ports = {each.name: str(each.port) for each in self.interface.buffers}
        return [
            ComputeUnit(f"{self.name}_{index}", index, index << CONTROL_ADDRESS_WIDTH, dict(ports))
            for index in range(self._units)
        ]

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """numpy in, numpy out: the inputs and scalars in order or by name.

        Returns the output, or a tuple if there are several. To have an array of yours filled, pass
        it under the output's name. A kernel that declares a natural call, such as ``sgemm(a, b)``,
        takes the arguments of that; :meth:`plain` is then the form described here.
        """
        return self.measure(*arguments, **named).result

    def plain(self, /, *arguments: Any, **named: Any) -> Any:
        """Call the kernel with its declared arguments, even if it has a natural call."""
        return self._run(self._call(arguments, named)).result

    def measure(self, /, *arguments: Any, **named: Any) -> Measurement:
        """Call the kernel, and get the launch's event with the result."""
        natural = self._natural
        if natural is None:
            return self._run(self._call(arguments, named))
        events = []

        def plain(*arguments: Any, **named: Any) -> Any:
            result, event = self._run(self._call(arguments, named))
            events.append(event)
            return result

        return Measurement(call_naturally(self.name, natural, plain, arguments, named), events[-1])

    def split(self, /, *arguments: Any, **named: Any) -> Any:
        """Call a map or reduce kernel with its input shared out among its compute units."""
        if self.interface.pattern == "custom":
            raise ValueError(
                f"{self.name!r} is neither element-wise nor a reduction: it cannot split"
            )
        call = self._call(arguments, named)
        parts = splitting.divide(call, self._units if self.device.info.simulates else 1)
        if len(parts) == 1:
            return self._run(call).result
        design = self._executable.design
        wanted = oracle.expected(design, call.inputs(), call.values) if self.device.check else None
        outputs = splitting.run(call, parts, self._run)
        if design.merge:
            outputs = {name: self._merge(partials).reshape(1) for name, partials in outputs.items()}
        if wanted is not None:
            oracle.compare(self.interface, wanted, outputs)
        return call.results(outputs, copy=False)

    def launch(
        self,
        *arguments: Any,
        global_size: GlobalSize = None,
        global_offset: GlobalSize = None,
        queue: Queue | None = None,
        wait_for: WaitList = None,
    ) -> Event:
        """Enqueue a launch on buffers and scalars, in signature order. Buffers count as bytes.

        A kernel with one global size may leave it out: it then goes through its first buffer.
        An optional buffer may be ``None``. ``global_offset`` shifts every index of an element-wise
        kernel, or gives the corner of the region that a kernel on images works on.
        """
        if self.interface.externals and len(arguments) == len(self.interface.signature):
            streams = {"in": self.device.external_input, "out": self.device.external_output}
            arguments += tuple(streams[each.kind] for each in self.interface.externals)
        launch = self._check_launch(arguments, global_size, global_offset)
        if queue is None:
            queue = self.device.default_queue
        elif getattr(queue, "device", None) is not self.device:
            raise ValueError(f"{self!r} needs a queue of its own device")
        uses, sizes = [], launch.geometry.sizes
        for each in self.interface.buffers:
            if (buffer := launch.buffers.get(each.name)) is None:
                continue
            uses.append(
                (buffer, Use(buffer._start, buffer._start + sizes[each.name], each.writable))
            )
        if launch.pipes:
            return piping.enqueue(self._executable, launch, queue, wait_for, uses)
        event = self._executable.command(self.device, launch, self._units)
        return queue._enqueue(event, wait_for, uses)

    def _call(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Call:
        self.device._check_open()
        call = self._bind(arguments, named)
        memory.check_room(sum(map(call.nbytes, self.interface.buffers)))
        return call

    def _run(self, call: Call, parent: Event | None = None) -> Measurement:
        return self._executable.call(self.device, call, self._units, parent)

    @cached_property
    def _natural(self) -> Callable[..., Any] | None:
        """A program image holds no Python, but a built-in kernel must be called alike from one."""
        design, known = self._executable.design, BUILT_IN.get(self.name)
        if design.component or design.call or known is None:
            return design.call
        return (
            known.call
            if known.configure().interface.arguments == design.interface.arguments
            else None
        )

    @cached_property
    def _merge(self) -> "Kernel":
        merge = self._executable.design.merge
        assert merge is not None
        return Kernel(self.device, self.device._load(merge, check=False), 1)
