"""Memory models as people type them: ``ddr``, ``latency=200`` or ``ddr:stall=0.5:seed=3``."""

from dataclasses import asdict, replace

from accel_sim.timing import MEMORY_MODELS, MemoryModel, memory_model

from .settings import parse_integer

_FIELDS = {"latency": parse_integer, "stall": float, "seed": parse_integer}


def parse_memory(text: str) -> MemoryModel:
    parts = [each.strip() for each in text.lower().split(":")]
    model = MemoryModel() if "=" in parts[0] else memory_model(parts.pop(0))
    changes = {}
    for part in parts:
        name, _, value = (each.strip() for each in part.partition("="))
        try:
            changes[name] = _FIELDS[name](value)
        except (KeyError, ValueError):
            raise ValueError(
                f"memory {text!r} has {part!r}, but takes latency=CYCLES, stall=CHANCE and "
                "seed=NUMBER"
            ) from None
    return replace(model, **changes)


def describe_memory(model: MemoryModel) -> str:
    """The shortest text that means it."""

    def from_base(name: str, base: MemoryModel) -> str:
        changes = [f"{k}={v}" for k, v in asdict(model).items() if v != getattr(base, k)]
        return ":".join(changes if changes and name == "ideal" else [name, *changes])

    return min((from_base(*each) for each in MEMORY_MODELS.items()), key=len)
