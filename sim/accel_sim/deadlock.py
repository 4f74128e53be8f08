"""Who waits for whom, among kernels on pipes and among the stages of a fused pipeline."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple


class Wait(NamedTuple):
    waiter: Hashable
    awaited: Hashable
    channel: str
    full: bool

    def __str__(self) -> str:
        verb, state, cure = ("write", "full", "read") if self.full else ("read", "empty", "write")
        blocked = f"{self.waiter} cannot {verb} {self.channel}, which is {state}"
        if self.awaited is None:
            return f"{blocked} with none to {cure} it"
        return f"{blocked}, until {self.awaited} {cure}s it"


def cycle_in(waits: Sequence[Wait]) -> list[Wait]:
    """The waits that lie on cycles, each followed by the one that it waits for where possible."""
    left = list(waits)
    while True:
        waiters, awaited = {each.waiter for each in left}, {each.awaited for each in left}
        kept = [each for each in left if each.waiter in awaited and each.awaited in waiters]
        if len(kept) == len(left):
            break
        left = kept
    ordered: list[Wait] = []
    while left:
        following = [each for each in left if ordered and each.waiter == ordered[-1].awaited]
        ordered.append((following or sorted(left, key=lambda each: not each.full))[0])
        left.remove(ordered[-1])
    return ordered


def describe(cycle: Sequence[Wait]) -> str:
    return "; ".join(map(str, cycle)) + ". Make one that is full deeper"
