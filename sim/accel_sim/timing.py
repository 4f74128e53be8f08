"""How the simulated memory behaves, and how fast the simulated clock is said to run."""

import random
from dataclasses import dataclass, replace
from functools import lru_cache

from .mailbox import SIDE_SETTINGS, STALL_STEPS

CLOCK_MHZ = 250
"""Nominal: it turns cycles into nanoseconds, and says nothing of what an FPGA would reach."""
CLOCK_PERIOD_NS = 1000 // CLOCK_MHZ
MAX_LATENCY = 2**16 - 1
MAX_STALL = 0.95


@dataclass(frozen=True)
class MemoryModel:
    """The same model and seed give the same cycles, on every launch and every simulator.

    Attributes:
        latency: Extra cycles from a read request to its data, and from write data to its response.
        stall: The chance that a channel pauses in a cycle.
        erratic: Let the seed give each channel its own latency and stall, up to those above, and
            decide whether a write port waits for W before it takes AW.
        errors: Answer every burst with SLVERR.
    """

    latency: int = 0
    stall: float = 0.0
    erratic: bool = False
    errors: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.latency, int) and 0 <= self.latency <= MAX_LATENCY):
            raise ValueError(f"latency is {self.latency!r}, but must be 0 to {MAX_LATENCY} cycles")
        if not 0 <= self.stall <= MAX_STALL:
            raise ValueError(f"stall is {self.stall!r}, but must be a chance from 0 to {MAX_STALL}")


MEMORY_MODELS = {
    "ideal": MemoryModel(),
    "ddr": MemoryModel(latency=60, stall=0.08),
    "hostile": MemoryModel(latency=400, stall=0.9, erratic=True),
}


def memory_model(choice: str | MemoryModel, seed: int | None = None) -> MemoryModel:
    if not isinstance(choice, MemoryModel):
        if choice not in MEMORY_MODELS:
            raise ValueError(
                f"memory is {choice!r}, but must be a MemoryModel or one of "
                + ", ".join(MEMORY_MODELS)
            )
        choice = MEMORY_MODELS[choice]
    return choice if seed is None else replace(choice, seed=seed)


@lru_cache(maxsize=1024)
def side_settings(model: MemoryModel, side: int) -> bytes:
    """The packed settings of one half of a port."""
    chance = random.Random(f"{model.seed}/{side}")

    def share() -> float:
        return chance.choice((0, 0.05, 0.3, 0.6, 1)) if model.erratic else 1

    request, data, response = (round(model.stall * share() * STALL_STEPS) for _ in range(3))
    return SIDE_SETTINGS.pack(
        latency=round(model.latency * share()),
        seed=chance.randrange(1, 2**32),
        request_stall=request,
        data_stall=data,
        response_stall=response,
        stalls=any((request, data, response)),
        waits_for_data=model.erratic and chance.random() < 0.5,
        fails=model.errors,
    )
