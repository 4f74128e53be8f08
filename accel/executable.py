"""What a kind of device must provide for a kernel."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from accel_hdl.calls import Call
from accel_hdl.design import Design

from .connection import Connection
from .event import Event
from .launch import Launch

if TYPE_CHECKING:
    from .device import Device


class Measurement(NamedTuple):
    """The result of a call, and the event that has its cycles and bytes."""

    result: Any
    event: Event


class Executable(Protocol):
    """One design on one device."""

    design: Design

    def build(self) -> str:
        """Get ready to launch, if that is not done yet, and return the build log."""
        ...

    def command(self, device: "Device", launch: Launch, units: int) -> Event:
        """An event, not yet enqueued, that runs ``launch`` on one of the first ``units`` units."""
        ...

    def piped(self, device: "Device", launch: Launch, connection: Connection) -> Event:
        """The same for a launch with pipes, which must not wait for a unit."""
        ...

    def call(self, device: "Device", call: Call, units: int, parent: Event | None) -> Measurement:
        """Run on the caller's arrays, and wait. Cancelling ``parent`` cancels the launch."""
        ...

    def close(self) -> None: ...
