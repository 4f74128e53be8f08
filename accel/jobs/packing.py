"""Packing a job so that a worker needs none of the user's files.

A kernel travels as it was loaded here: its Python and the user's modules by value, its Verilog
with includes expanded, and its datapath elaborated. So any path in it means what it means here.
"""

import contextlib
import io
import pickle
import sys
import types
from typing import Any

import cloudpickle

from accel_hdl.design import Design
from accel_hdl.loader import _is_users, _source_of
from accel_sim import sources


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Design) and not obj.built_in:
            # A datapath that fails is left for the job to meet, and to report as it would here.
            with contextlib.suppress(Exception):
                return _elaborated, (sources.kernel_rtlil(obj), vars(obj))
        elif isinstance(obj, types.ModuleType) and _is_users(obj.__name__, _source_of(obj)):
            # As state, since modules may import each other. `with open() as f` leaves a file.
            names = {
                name: value
                for name, value in vars(obj).items()
                if name not in ("__builtins__", "__spec__", "__path__")
                and not isinstance(value, io.IOBase)
            }
            package = {"__path__": []} if hasattr(obj, "__path__") else {}
            return types.ModuleType, (obj.__name__,), names | package, None, None, _fill
        return super().reducer_override(obj)


def _elaborated(rtlil: str, fields: dict[str, Any]) -> Design:
    design = Design(**fields)
    sources.adopt_rtlil(design, rtlil)
    return design


def _fill(module: types.ModuleType, names: dict[str, Any]) -> None:
    vars(module).update(names)


def pack(value: object) -> bytes:
    """For ``pickle.loads``."""
    content = io.BytesIO()
    with sources.ELABORATING, contextlib.ExitStack() as undo:
        for name, module in list(sys.modules.items()):
            if _is_users(name, _source_of(module)) and getattr(module, "__name__", "") == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Packer(content).dump(value)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            raise ValueError(
                f"the kernel cannot travel to the workers: {error}; make such objects inside the "
                "function that uses them, or install their module on the workers"
            ) from None
    return content.getvalue()
