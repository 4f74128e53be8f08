"""What goes wrong in hardware and in simulators."""


class DeviceError(Exception):
    """A hardware fault, a failed build or a simulator that died."""


class Fault(DeviceError):
    """A kernel broke a rule. ``argument``, ``offset`` and ``cycle`` are None where none applies."""

    def __init__(
        self,
        kernel: str,
        rule: str,
        detail: str,
        argument: str | None = None,
        offset: int | None = None,
        cycle: int | None = None,
    ) -> None:
        super().__init__(kernel, rule, detail, argument, offset, cycle)
        self.kernel, self.rule, self.detail = kernel, rule, detail
        self.argument, self.offset, self.cycle = argument, offset, cycle

    def __str__(self) -> str:
        place = [f"kernel {self.kernel!r}"]
        place += [f"argument {self.argument!r}"] * (self.argument is not None)
        place += [f"byte offset {self.offset}"] * (self.offset is not None)
        place += [f"cycle {self.cycle}"] * (self.cycle is not None)
        return f"{self.rule}: {self.detail} ({', '.join(place)})"
