"""Features whose packages are installed only on request."""

from importlib.util import find_spec


def require_extra(extra: str, module: str, feature: str) -> None:
    if not find_spec(module):
        raise ValueError(
            f"{feature} needs the {extra} extra; in accel's source folder, run: "
            f"pip install '.[{extra}]'"
        )
