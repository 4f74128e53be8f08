"""Events that the host ends, and the commands that they hold back."""

from collections.abc import Iterable

from accel_sim.errors import DeviceError

from .event import Cancelled, Event, graph, start


class UserEvent(Event):
    """An event that the host ends. Commands that wait for it hold back until then."""

    status = "submitted"

    def __init__(self) -> None:
        super().__init__("user event")

    def complete(self) -> None:
        self._settle(None)

    def fail(self, error: BaseException | str) -> None:
        """Fail it, and with it every command that depends on it."""
        self._settle(DeviceError(error) if isinstance(error, str) else error)

    def cancel(self) -> None:
        start(self._finish(Cancelled("the user event was cancelled")))

    def _settle(self, error: BaseException | None) -> None:
        with graph.lock:
            if self.done:
                raise ValueError(f"this user event is already {self.status}")
            ready = self._finish(error)
        start(ready)


def held_by_user(events: Iterable[Event]) -> list[Event]:
    """Those of ``events`` that cannot run until the host ends a user event."""
    with graph.lock:
        events = list(events)
        earlier, stack = set(events), list(events)
        while stack:
            fresh = {each for each in stack.pop()._after if not each.done} - earlier
            earlier |= fresh
            stack += fresh
        held: set[Event] = {
            each for each in earlier if isinstance(each, UserEvent) and not each.done
        }
        stack = list(held)
        while stack:
            fresh = set(stack.pop()._dependents) - held
            held |= fresh
            stack += fresh
        return [each for each in events if each in held]
